//! The names of all the functions of Go's templates and of Sprig 3, whether or not they are evaluated here.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

const NAMES: &str = "and call html index slice js len not or print printf println urlquery eq ge gt le lt ne \
    abbrev abbrevboth add add1 add1f addf adler32sum ago all any append atoi b32dec b32enc b64dec b64enc base bcrypt \
    biggest buildCustomCert camelcase cat ceil chunk clean coalesce compact concat contains date dateInZone dateModify \
    date_in_zone date_modify decryptAES deepCopy deepEqual default derivePassword dict dig dir div divf duration \
    durationRound empty encryptAES ext fail first float64 floor fromJson genCA genCAWithKey genPrivateKey \
    genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey get has hasKey hasPrefix hasSuffix \
    hello htmlDate htmlDateInZone htpasswd indent initial initials int int64 isAbs join kebabcase keys kindIs kindOf \
    last list lower max maxf merge mergeOverwrite min minf mod mul mulf must_date_modify nindent nospace now omit osBase \
    osClean osDir osExt osIsAbs pick pluck plural prepend push quote randAlpha randAlphaNum randAscii randBytes randInt \
    randNumeric regexFind regexFindAll regexMatch regexQuoteMeta regexReplaceAll regexReplaceAllLiteral regexSplit \
    repeat replace rest reverse round semver semverCompare seq set sha1sum sha256sum sha512sum shuffle snakecase \
    sortAlpha split splitList splitn squote sub subf substr swapcase ternary title toDate toDecimal toJson toPrettyJson \
    toRawJson toString toStrings trim trimAll trimPrefix trimSuffix trimall trunc tuple typeIs typeIsLike typeOf uniq \
    unixEpoch unset until untilStep untitle upper urlJoin urlParse uuidv4 values without wrap wrapWith";

pub fn all_names<'a>() -> impl Iterator<Item = &'a str> {
    NAMES.split(' ')
}

pub fn exists(name: &str) -> bool {
    static ALL: LazyLock<FxHashSet<&str>> = LazyLock::new(|| all_names().collect());
    ALL.contains(name) || ALL.contains(&*without_must(name))
}

/// `mustMerge` is `merge` but for its errors.
pub fn without_must(name: &str) -> String {
    match name.strip_prefix("must").and_then(|rest| rest.split_at_checked(1)) {
        Some((initial, rest)) => initial.to_lowercase() + rest,
        None => name.into(),
    }
}
