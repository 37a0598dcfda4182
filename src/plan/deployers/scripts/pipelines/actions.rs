//! Published actions and orbs. Each that deploys or fills in files is described by the shell commands that it amounts to.

use super::nodes::Row;
use crate::common::model::Rewrite;
use crate::plan::deployers::scripts::callers::mentions_deploying;
use crate::plan::deployers::scripts::machine::{Machine, ROOT};
use crate::plan::deployers::scripts::stream::{self, Part};
use crate::plan::deployers::scripts::unknown::has_mark;
use crate::plan::deployers::scripts::workspace::{is_yaml, join};

const K8S_DEPLOY: &str = r#"case $action in ''|deploy)
    for file in ${manifests//[,;]/ }; do set -- "$@" -f "$file"; done
    kubectl apply -R -n "$namespace" "$@";; esac"#;

const K8S_BAKE: &str = r#"IFS=$'\n'
    for file in $overridefiles; do set -- "$@" -f "$file"; done
    for pair in $overrides; do set -- "$@" --set "${pair/:/=}"; done
    IFS=$' \n'
    if [ -n "$kustomizationpath" ]; then kubectl kustomize "$kustomizationpath"
    else helm template ${releasename:-release-name} "$helmchart" -n "$namespace" $arguments "$@"; fi > /tmp/baked.yaml
    echo manifestsBundle=/tmp/baked.yaml >> "$GITHUB_OUTPUT""#;

const HELM_ORB: &str = r#"helm upgrade "${releasename:-release-name}" "$chart" -n "$namespace" ${values:+-f "$values"} \
    --set "$valuestooverride" --dry-run="${dryrun:-false}" --reuse-values="${reusevalues:-false}""#;

const KUBERNETES_ORB: &str = r#"set -- "${actiontype:-apply}" -n "$namespace" --server-side="${serversideapply:-false}"
    if [ "$kustomize" = true ]; then kubectl "$@" -k "$resourcefilepath"
    elif [ "$envsubst" = true ]; then envsubst < "$resourcefilepath" | kubectl "$@" -f -
    else kubectl "$@" -f "$resourcefilepath"; fi"#;

const EKS_HELM: &str = r#"[ "${action:-install}" = install ] && helm upgrade "$name" "${chartpath:-helm/}" -n "$namespace" \
    ${configfiles:+-f "$configfiles"} ${chartrepository:+--repo "$chartrepository"} --set "$values" $helmextraargs"#;

const MANIFEST_TASK: &str = r#"[ "${action:-deploy}" = deploy ] && for file in $manifests; do
    kubectl apply -n "$namespace" -f "$file"; done"#;

const HELM_TASK: &str = r#"for file in ${valuefile//,/ }; do set -- "$@" -f "$file"; done
    for pairs in $overridevalues; do set -- "$@" --set "$pairs"; done
    helm "$command" "${releasename:-release-name}" "${chartpath:-$chartname}" -n "$namespace" $arguments "$@""#;

/// Names and inputs are in lower case, without `-` and `_`. Those without a slash are tasks of Azure Pipelines.
const KNOWN: [(&str, &str); 14] = [
    ("kubernetesmanifest", MANIFEST_TASK),
    ("helmdeploy", HELM_TASK),
    ("kubernetes", r#"kubectl "$command" -n "$namespace" ${configuration:+-f "$configuration"} $arguments"#),
    ("bash", r#"bash "$filepath" $arguments"#),
    ("azure/k8sdeploy", K8S_DEPLOY),
    ("azure/k8sbake", K8S_BAKE),
    ("bitovi/githubactionsdeployekshelm", EKS_HELM),
    ("danielr1996/envsubstaction", r#"envsubst < "$input" > "$output""#),
    ("nowactions/envsubst", r#"envsubst < "$input" > "$output""#),
    ("mikefarah/yq", r#"eval "$cmd""#),
    ("circleci/helm/upgradehelmchart", HELM_ORB),
    ("circleci/helm/installhelmchart", HELM_ORB),
    ("circleci/kubernetes/createorupdateresource", KUBERNETES_ORB),
    ("circleci/awseks/createorupdateresource", KUBERNETES_ORB),
];

/// The inputs by which an action takes commands.
const SCRIPTS: [&str; 7] = ["script", "inlinescript", "command", "cmd", "exec", "run", "args"];

/// An action with one of these in its name may edit files.
const EDITORS: [&str; 12] = [
    "replace",
    "subst",
    "templat",
    "render",
    "yamlupdate",
    "updateyaml",
    "jinja",
    "sed",
    "patch",
    "kustomizeedit",
    "sops",
    "downloadartifact",
];

fn plain(name: &str) -> String {
    name.to_lowercase().replace(['-', '_'], "")
}

impl Machine<'_> {
    pub(super) fn action(&mut self, uses: &str, given: &Row) {
        let name = plain(uses.split('@').next().unwrap_or_default());
        let given: Row = given.iter().map(|(key, value)| (plain(key), value.trim().into())).collect();
        let input = |keys: &[&str]| keys.iter().find_map(|key| given.get(*key)).map(String::as_str);
        if let Some((_, script)) = KNOWN.iter().find(|(known, _)| *known == name) {
            self.state.shell.arguments.truncate(1);
            let names = script
                .split(['$', '{'])
                .map(|rest| rest.split(|it: char| !it.is_ascii_lowercase()).next().unwrap_or_default());
            names.for_each(|name| self.set(name, input(&[name]).unwrap_or_default()));
            self.run_here(script);
            for image in input(&["images", "containers"]).unwrap_or_default().split_whitespace() {
                let (object, container) = ("*".into(), String::new());
                self.rewrite_applied(Rewrite::Image { object, container, image: image.into() });
            }
        } else if name.contains("replacetokens") {
            let files = input(&["files", "sources", "targetfiles"]).unwrap_or("**/*");
            self.enter(input(&["rootdirectory", "root"]).unwrap_or("."));
            self.replace_in(files, input(&["tokenprefix"]).unwrap_or("#{"), input(&["tokensuffix"]).unwrap_or("}#"));
        } else if let Some(script) =
            input(&SCRIPTS).filter(|it| mentions_deploying(it) || it.contains(".sh") || name.contains("kubectl"))
        {
            if name.contains("ssh") {
                self.elsewhere(script);
            } else if name.contains("kubectl") && !script.contains("kubectl") {
                self.run_here(&format!("kubectl {script}"));
            } else {
                self.run_here(script);
            }
        } else if uses.contains("-dispatch")
            && input(&["repo", "repository"]).is_some()
            && input(&["workflow", "eventtype"]).is_some_and(|it| it.to_lowercase().contains("deploy"))
        {
            self.not_understood("it starts a workflow of another repository", None);
        } else if name.contains("deploy") || name.ends_with("helm") || name.contains("helmupgrade") {
            self.unknown_deployer(&given);
        } else if EDITORS.iter().any(|word| name.rsplit('/').next().is_some_and(|own| own.contains(word))) {
            let words = given.values().flat_map(|value| value.split([' ', '\n', ',']));
            let mut paths: Vec<_> =
                words.map(|word| self.path(word)).filter(|path| path != ROOT && self.exists(path)).collect();
            if paths.is_empty() && !given.contains_key("path") {
                paths.push(ROOT.into());
            }
            paths.iter().for_each(|path| self.touch(path));
        }
    }

    /// `shapes` is a list of patterns, in any of the forms that such actions take.
    fn replace_in(&mut self, shapes: &str, prefix: &str, suffix: &str) {
        for shape in
            shapes.split(['[', ']', '"', '\'', ',', ';', '\n', ' ']).filter(|it| !it.is_empty() && !prefix.is_empty())
        {
            let shape = self.path(shape);
            let paths = match shape.split_once("/**") {
                Some((folder, _)) => self.descendants(folder, 8).iter().map(|rest| join(folder, rest)).collect(),
                None if has_mark(&shape) && !shape.contains('*') => {
                    self.locate(&shape, |_, _| true).into_iter().collect()
                }
                None => self.glob(&shape),
            };
            for path in paths.into_iter().filter(|path| is_yaml(path) || !shape.contains("**")) {
                if let Some(text) =
                    self.peek(&path).and_then(|it| stream::joined(&it)).filter(|it| it.text.contains(prefix))
                {
                    let replaced = self.replace_tokens(&text, prefix, suffix);
                    self.write(&path, vec![Part::Text(replaced)], false);
                }
            }
        }
    }

    /// An action or a workflow of another repository that is given a chart is taken to install it, with the values files
    /// that it is given and with more.
    fn unknown_deployer(&mut self, given: &Row) {
        let mut named = given.iter().filter(|(key, _)| key.contains("chart") || key.contains("helm"));
        let Some((_, chart)) =
            named.find(|(_, value)| !value.is_empty() && self.exists(&join(&self.path(value), "Chart.yaml")))
        else {
            return;
        };
        let find = |keys: &[&str]| keys.iter().find_map(|key| given.get(*key)).map_or("", String::as_str);
        let more = self.output_of("values");
        let name = Some(find(&["release", "releasename", "name"]))
            .filter(|it| !it.is_empty())
            .map_or_else(|| self.named("release"), String::from);
        let mut words = ["helm", "upgrade", &name, chart, "-n", find(&["namespace"]), &more].map(String::from).to_vec();
        for (_, value) in given.iter().filter(|(key, _)| key.contains("value") || key.contains("file")) {
            for file in value.split(['[', ']', '"', ',', '\n', ' ']).filter(|it| is_yaml(it)) {
                words.extend(["-f".into(), file.into()]);
            }
        }
        self.program(&words);
    }
}
