//! What only kubevet does. `tests/server/cel.yaml` holds what it shares with the server.

use super::*;

fn outcome(source: &str) -> Result<bool, Error> {
    let variables = [("self", Value::map([("user", Error::unknown("not known").into())]))];
    Program::shared(source).eval(&variables, &budget(0))?.to_bool()
}

#[test]
fn what_is_unknown_stays_unknown_unless_it_cannot_matter() {
    for source in ["self.user == 'a'", "has(self.user)", "1 / 0 == 1 || self.user == 'a'", "[1].all(i, self.user == i)"]
    {
        assert_eq!(outcome(source), Err(Error::unknown("not known")), "{source}");
    }
    assert_eq!(outcome("self.user == 'a' || true"), Ok(true));
    assert_eq!(outcome("self.user == 'a' && false"), Ok(false));
}

#[test]
fn runaway_expressions_end_as_unknown() {
    let doubled = |step: &str| format!("['aaaaaaaa']{}", format!(".map(x, {step})").repeat(60));
    let sources = [
        format!("{} == []", doubled("x + x")),
        format!("{} == []", doubled("x.replace('a', x)")),
        format!("{0} == {0}", doubled("[x, x]")),
        "lists.range(9223372036854775807) == []".into(),
        format!("{}{} == []", "[".repeat(5_000), "]".repeat(5_000)),
        format!("1{} == 0", " + 1".repeat(20_000)),
        format!("self{}", ".a".repeat(40_000)),
    ];
    for source in sources {
        assert!(matches!(outcome(&source), Err(Error::Unknown(_))), "{}", &source[..40]);
    }
}

#[test]
fn a_refusal_says_what_was_meant() {
    let refusal =
        |source| Program::shared(source).check(vec![("object", Kind::Dyn.into())], Kind::Bool, 30).unwrap_err();
    assert_eq!(refusal("objcet.a == 1"), "objcet is not declared; did you mean object?");
    assert_eq!(refusal("object.a.startWith('a')"), "there is no function startWith; did you mean startsWith?");
    assert_eq!(refusal("isIP(object.a)"), "isIP needs Kubernetes 1.31 or newer");
    assert_eq!(refusal("size(object.a)"), "the result must be bool, not int");
}

#[test]
fn the_deepest_field_is_the_one_to_point_at() {
    let field = |source| Program::shared(source).deepest_field("object").map(|path| path.to_string());
    assert_eq!(field("has(object.spec) && object.spec.ports[0].name != ''").as_deref(), Some("spec.ports[0].name"));
    assert_eq!(field("object.metadata.?labels['a/b'].hasValue()").as_deref(), Some("metadata.labels[a/b]"));
    assert_eq!(field("'object' == params.object"), None);
}
