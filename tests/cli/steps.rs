//! The deploy steps of pipelines, Makefiles and scripts.

use crate::support::{CHART, Project, Report, text};

/// A Deployment whose image is on line 11, and whose line 12 is `more`.
fn web(image: &str, more: &str) -> String {
    let head =
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  selector: {matchLabels: {app: web}}\n";
    let pod = "  template:\n    metadata: {labels: {app: web}}\n    spec:\n      containers:\n        - name: main\n";
    format!("{head}{pod}          image: {image}\n{more}\n")
}

const GOOD: &str = "example.com/web:1";
const UNKNOWN_FIELD: &str = "  replicaCount: 2";
const NO_QUANTITY: &str = "memory: 2GB\n";

fn workflow(steps: &str) -> String {
    format!("on: push\njobs:\n  deploy:\n    steps:\n      - uses: actions/checkout@v4\n{steps}\n")
}

fn run_step(script: &str) -> String {
    workflow(&format!("      - run: |\n          {}", script.replace('\n', "\n          ")))
}

/// A chart that needs a tag, and the values of two environments. Those in `ops/west.yaml` are at fault.
fn with_chart(files: &[(&str, &str)]) -> Project {
    let image = r#"example.com/web:{{ required "give a tag" .Values.tag }}"#;
    let project = Project::new(files);
    project.write("chart/Chart.yaml", CHART);
    project.write("chart/values.yaml", "memory: 1Gi\n");
    project
        .write("chart/templates/web.yaml", web(image, "          resources: {limits: {memory: {{ .Values.memory }}}}"));
    project.write("ops/east.yaml", "memory: 2Gi\n");
    project.write("ops/west.yaml", NO_QUANTITY);
    project
}

fn errors(report: &Report) -> Vec<String> {
    let errors = report.findings().iter().filter(|finding| finding["severity"] == "error");
    errors.map(|finding| format!("{}:{}", text(&finding["file"]), finding["line"])).collect()
}

/// The steps must lead to the values of both environments, and to nothing else.
#[track_caller]
fn installs_both(files: &[(&str, &str)]) {
    let report = with_chart(files).check(&[]);
    assert_eq!(errors(&report), ["ops/west.yaml:1"], "{report:#?}");
    assert_eq!(report.targets().len(), 2, "{report:#?}");
}

#[test]
fn a_script_is_followed_through_functions_arrays_and_other_scripts() {
    let library = "install() {\n  local flags=(--set \"tag=$(git rev-parse HEAD)\")\n  flags+=(-f \"$ROOT/ops/$1.yaml\")\n  \
        helm upgrade -i web \"$ROOT/chart\" \"${flags[@]}\"\n}\n";
    let script = "#!/bin/bash\nset -euo pipefail\nROOT=$(cd \"$(dirname \"${BASH_SOURCE[0]}\")/..\" && pwd)\n. \"$ROOT/bin/lib.sh\"\n\
        while [[ $# -gt 0 ]]; do case $1 in --site) SITE=$2; shift 2;; *) exit 1;; esac; done\ninstall \"${SITE,,}\"\n";
    let steps = run_step("for site in EAST WEST; do bin/deploy --site $site; done");
    installs_both(&[("bin/lib.sh", library), ("bin/deploy", script), (".github/workflows/cd.yml", &steps)]);
    // Started by hand, it may get any argument.
    installs_both(&[("bin/lib.sh", library), ("bin/deploy", script)]);
}

#[test]
fn each_way_of_an_open_condition_is_deployed() {
    let script = "if [ \"$BRANCH\" = main ]; then FILE=west; else FILE=east; fi\nhelm install web chart -f ops/$FILE.yaml --set tag=1";
    installs_both(&[("deploy.sh", script)]);
    let script = "case $1 in a) FILE=east;; b) FILE=west;; *) exit 1;; esac\nhelm install web chart -f ops/$FILE.yaml --set tag=1";
    installs_both(&[("deploy.sh", script)]);
    let steps = "      - id: pick\n        run: echo \"site=${{ github.ref == 'refs/heads/main' && 'west' || 'east' }}\" >> $GITHUB_OUTPUT\n      \
        - run: helm install web chart -f ops/${{ steps.pick.outputs.site }}.yaml --set tag=1";
    installs_both(&[(".github/workflows/cd.yml", &workflow(steps))]);
    let jobs = "on: push\njobs:\n  plan:\n    outputs: {file: '${{ steps.a.outputs.file }}'}\n    steps:\n      - id: a\n        \
        run: if [ $X = a ]; then echo file=ops/west.yaml; else echo file=ops/east.yaml; fi >> $GITHUB_OUTPUT\n  \
        deploy:\n    needs: plan\n    steps:\n      - run: helm install web chart -f ${{ needs.plan.outputs.file }} --set tag=1\n";
    installs_both(&[(".github/workflows/cd.yml", jobs)]);
}

#[test]
fn github_inputs_reach_reusable_workflows_and_local_actions() {
    let caller = "on: push\njobs:\n  deploy:\n    strategy: {matrix: {include: [{site: east}, {site: west}]}}\n    \
        uses: ./.github/workflows/shared.yml\n    with: {site: '${{ matrix.site }}'}\n";
    let shared = "on: {workflow_call: {inputs: {site: {type: string}}}}\njobs:\n  go:\n    steps:\n      - uses: ./.github/actions/install\n        \
        with: {values: 'ops/${{ inputs.site }}.yaml'}\n";
    let action = "inputs: {values: {}, chart: {default: chart}}\nruns:\n  using: composite\n  steps:\n    - shell: bash\n      \
        run: helm install web ${{ inputs.chart }} -f ${{ inputs.values }} --set tag=${{ github.sha }}\n";
    let files = [
        (".github/workflows/cd.yml", caller),
        (".github/workflows/shared.yml", shared),
        (".github/actions/install/action.yml", action),
    ];
    installs_both(&files);
}

#[test]
fn gitlab_jobs_extend_include_and_refer() {
    let shared = ".tools:\n  script: [cd chart]\n.deploy:\n  variables: {FILE: ../ops/$CI_ENVIRONMENT_NAME.yaml}\n  script:\n    \
        - !reference [.tools, script]\n    - helm install web . -f $FILE --set tag=$CI_COMMIT_SHA\n";
    let jobs = "include: [{local: /ci/shared.yml}]\na: {extends: .deploy, environment: east}\nb: {extends: .deploy, environment: {name: west}}\n";
    installs_both(&[(".gitlab-ci.yml", jobs), ("ci/shared.yml", shared)]);
}

#[test]
fn circleci_jobs_take_parameters_commands_and_orbs() {
    let config = "version: 2.1\norbs: {h: circleci/helm@3}\ncommands:\n  go:\n    parameters: {site: {type: string}}\n    steps:\n      \
        - h/upgrade_helm_chart: {chart: ./chart, release_name: web, values: ops/<< parameters.site >>.yaml, values_to_override: tag=$CIRCLE_SHA1}\n\
        jobs:\n  deploy:\n    parameters: {site: {type: string}}\n    steps: [checkout, go: {site: << parameters.site >>}]\n\
        workflows:\n  all:\n    jobs: [deploy: {matrix: {parameters: {site: [east, west]}}}]\n";
    installs_both(&[(".circleci/config.yml", config)]);
}

#[test]
fn a_makefile_has_variables_functions_and_patterns() {
    let makefile = "include tools.mk\nTAG := $(shell git describe)\ninstall = $(HELM) upgrade -i web chart -f ops/$(1).yaml\n\n\
        deploy-%:\n\t@$(call install,$*) \\\n\t  --set tag=$(TAG)\n";
    installs_both(&[("Makefile", makefile), ("tools.mk", "BIN ?= $(CURDIR)/bin\nHELM ?= $(BIN)/helm\n")]);
}

#[test]
fn other_services_are_read_too() {
    let command = "helm install web chart --set tag=1 -f ops";
    let azure = "trigger: [main]\nvariables: {site: west}\nsteps:\n  - script: @/east.yaml\n  - task: HelmDeploy@0\n    \
        inputs: {command: upgrade, chartPath: chart, releaseName: web, valueFile: ops/$(site).yaml, overrideValues: tag=$(Build.BuildId)}\n";
    let jenkins = "pipeline { environment { SITE = 'west' }\n  steps { sh '@/east.yaml'\n dir('ops') { sh \"cd .. && @/${env.SITE}.yaml\" } } }\n";
    let bitbucket =
        "pipelines:\n  default:\n    - step: {script: [@/east.yaml]}\n    - step: {script: [@/west.yaml]}\n";
    let cloud_build = "steps:\n  - {name: gcr.io/p/helm, args: [install, web, chart, --set, tag=$SHORT_SHA, -f, 'ops/${_SITE}.yaml']}\n";
    for (name, text) in [
        ("azure-pipelines.yml", azure),
        ("Jenkinsfile", jenkins),
        ("bitbucket-pipelines.yml", bitbucket),
        ("cloudbuild.yaml", cloud_build),
    ] {
        installs_both(&[(name, &text.replace("@/", &format!("{command}/")))]);
    }
}

#[test]
fn a_template_is_judged_as_the_step_fills_it() {
    for (image, steps) in [
        ("__IMAGE__", run_step("sed \"s|__IMAGE__|example.com/web:$GITHUB_SHA|\" k8s/web.tpl | kubectl apply -f -")),
        (
            "$IMAGE",
            run_step(
                "export IMAGE=example.com/web:1\nenvsubst < k8s/web.tpl > /tmp/web.yaml\nkubectl apply -f /tmp/web.yaml",
            ),
        ),
        (
            "<IMAGE>",
            run_step(
                "cp -r k8s /tmp/out\nfind /tmp/out -name '*.tpl' -exec sed -i 's/<IMAGE>/a:1/' {} +\nkubectl apply -f /tmp/out/web.tpl",
            ),
        ),
        (
            "NONE",
            run_step(
                "yq -i '.spec.template.spec.containers[0].image = \"a:1\"' k8s/web.tpl\nkubectl create -f k8s/web.tpl",
            ),
        ),
        ("NONE", run_step("TEXT=$(< k8s/web.tpl)\nkubectl apply -f - <<< \"${TEXT//NONE/a:1}\"")),
        ("$IMAGE", run_step("IMAGE=a:1\neval \"cat <<EOF\n$(cat k8s/web.tpl)\nEOF\n\" | kubectl apply -f -")),
        ("__IMAGE__", run_step("awk '{sub(/__IMAGE__/, x)} 1' k8s/web.tpl | kubectl apply -f -")),
        ("__IMAGE__", run_step("python3 -c \"edit('k8s/web.tpl')\"\nkubectl apply -f k8s/web.tpl")),
        (GOOD, run_step("ssh deploy@server 'kubectl apply -f /srv/app/k8s/web.tpl'")),
        (
            "NONE",
            run_step(
                "cd k8s\nkustomize create --resources web.tpl\nkustomize edit set image NONE=a:1\nkubectl apply -k .",
            ),
        ),
        ("NONE", run_step("kubectl apply -f k8s/web.tpl\nkubectl set image deployment/web main=a:1")),
        (
            "a:#{TAG}#",
            workflow(
                "      - {uses: cschleiden/replace-tokens@v1, with: {files: k8s/*}}\n      - {uses: Azure/k8s-deploy@v5, with: {manifests: k8s/web.tpl}}",
            ),
        ),
    ] {
        let check =
            |more| Project::new(&[("k8s/web.tpl", &web(image, more)), (".github/workflows/cd.yml", &steps)]).check(&[]);
        assert_eq!(check("").faults(), [""; 0], "{steps}");
        assert_eq!(errors(&check(UNKNOWN_FIELD)), ["k8s/web.tpl:12"], "{steps}");
    }
}

#[test]
fn a_placeholder_that_the_step_misses_is_an_error() {
    let steps = run_step("sed -i 's/__TAG__/1/' k8s/web.yaml\nkubectl apply -f k8s");
    let report = Project::new(&[("k8s/web.yaml", &web("__IMAGE__:__TAG__", "")), (".github/workflows/cd.yml", &steps)])
        .check(&[]);
    assert_eq!(errors(&report), ["k8s/web.yaml:11"]);
}

#[test]
fn kustomize_edits_and_filters_come_before_the_verdict() {
    let script = "cd k8s\nkustomize edit set image WEB=example.com/web:$TAG\nexport COUNT=2\nkustomize build | envsubst | kubectl apply -f -";
    let check = |script: &str| {
        let manifest = web("WEB", "  replicas: ${COUNT}");
        Project::new(&[
            ("k8s/kustomization.yaml", "resources: [web.yaml]\n"),
            ("k8s/web.yaml", &manifest),
            ("deploy.sh", script),
        ])
        .check(&[])
    };
    assert_eq!(check(script).faults(), [""; 0]);
    assert_eq!(errors(&check(&script.replace("COUNT=2", "COUNT=-2"))), ["k8s/web.yaml:12"]);
}

#[test]
fn a_here_document_has_the_lines_of_its_script() {
    let script = format!("#!/bin/sh\nkubectl apply -f - <<EOF\n{}EOF\n", web("a:$TAG", UNKNOWN_FIELD));
    assert_eq!(errors(&Project::new(&[("deploy.sh", &script)]).check(&[])), ["deploy.sh:14"]);
}

#[test]
fn a_misspelt_name_is_an_error_only_where_nothing_else_can_set_it() {
    let script = "export IMAGE_TAG=1\nenvsubst < web.yaml | kubectl apply -f -";
    let check = |name, step: &str| Project::new(&[("web.yaml", &web("a:${IMAGE_TGA}", "")), (name, step)]).check(&[]);
    let field = "placeholder/undefined spec.template.spec.containers[0].image";
    let report = check(".github/workflows/cd.yml", &run_step(script));
    assert_eq!(report.faults(), [format!("error {field}")]);
    assert!(text(&report.findings()[0]["help"]).contains("`IMAGE_TAG`"));
    assert_eq!(check("deploy.sh", script).faults(), [format!("warning {field}")]);
}

#[test]
fn what_a_script_expects_to_be_refused_is_not_deployed() {
    for script in [
        "! kubectl apply -f bad.tpl",
        "if kubectl apply -f bad.tpl; then exit 1; fi",
        "kubectl apply -f bad.tpl 2>&1 | grep -q denied",
    ] {
        let project =
            Project::new(&[("bad.tpl", &web(GOOD, UNKNOWN_FIELD)), ("web.yaml", &web(GOOD, "")), ("e2e.sh", script)]);
        assert_eq!(project.check(&[]).status, 0, "{script}");
        project.write("e2e.sh", "if ! kubectl apply -f bad.tpl; then exit 1; fi");
        assert_eq!(project.check(&[]).status, 1);
    }
}

#[test]
fn a_step_that_is_not_understood_is_counted_and_init_names_it() {
    let steps = run_step("helm upgrade -i web \"$(./find-chart)\" -n shop -f ops/east.yaml --set password=hunter2");
    let project = with_chart(&[(".github/workflows/cd.yml", &steps)]);
    let entry = r#"{path: FOLDER-OF-THE-CHART, releaseName: "web", namespace: "shop", values: ["ops/east.yaml"]}"#;
    let output = project.run(&[]).stdout;
    assert!(
        output.contains("its chart is not known") && output.contains(entry) && !output.contains("hunter2"),
        "{output}"
    );
    project.run(&["init"]);
    assert!(project.read("kubevet.yaml").contains(&format!("at .github/workflows/cd.yml:7\n#   - {entry}")));
    project
        .write("kubevet.yaml", format!("targets: [{}]", entry.replace("FOLDER-OF-THE-CHART", "chart, set: [tag=1]")));
    assert!(!project.run(&[]).stdout.contains("not known"));
}

#[test]
fn a_script_without_end_stops_at_a_limit() {
    let nested = format!("kubectl apply -f {}x{}", "$(a ".repeat(40), ")".repeat(40));
    let doubling = format!("A=aa\n{}", "A=$A$A\n".repeat(60));
    for (name, script, limit) in [
        ("deploy.sh", ". ./deploy.sh", "120 levels"),
        ("deploy.sh", "f() { f; f; }; f", "120 levels"),
        ("deploy.sh", &doubling, "limit of"),
        ("deploy.sh", "set -- a; while true; do set -- \"$@\" a; done", "200000 steps"),
        ("deploy.sh", &nested, "8 levels"),
        ("Makefile", "A = $(A) $(A)\nall:\n\tkubectl apply -f $(A)\n#", "limit of"),
    ] {
        let project =
            Project::new(&[(name, &format!("{script}\nkubectl apply -f web.yaml\n")), ("web.yaml", &web(GOOD, ""))]);
        let output = project.run(&[]);
        assert!(output.status == 0 && output.stdout.contains(limit), "{script}: {output:?}");
    }
}

#[test]
fn var_is_filled_in_before_the_yaml_is_read() {
    let project = Project::new(&[("web.yaml", &web("a:$TAG", "  replicas: ${COUNT}"))]);
    assert_eq!(project.check(&["--var", "TAG=1", "--var", "COUNT=2"]).faults(), [""; 0]);
    assert_eq!(errors(&project.check(&["--var", "TAG=1", "--var", "COUNT=-2"])), ["web.yaml:12"]);
}

#[test]
fn an_argo_plugin_is_followed_if_its_commands_are_known() {
    let application = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: web, namespace: argocd}\nspec:\n  project: default\n  \
        destination: {name: in-cluster, namespace: web}\n  source:\n    repoURL: https://example.com/team/fleet\n    path: web\n    \
        plugin: {name: fill, env: [{name: COUNT, value: '-2'}]}\n";
    let check = |filter: &str| {
        let values = format!(
            "configs:\n  cmp:\n    plugins:\n      fill:\n        generate: {{command: [sh, -c], args: ['kustomize build | {filter}']}}\n"
        );
        let manifest = web(GOOD, "  replicas: ${ARGOCD_ENV_COUNT}");
        let files = [
            ("argo/web.yaml", application),
            ("argocd-values.yaml", &values),
            ("web/kustomization.yaml", "resources: [web.yaml]\n"),
            ("web/web.yaml", &manifest),
        ];
        errors(&Project::new(&files).check(&[]))
    };
    assert_eq!(check("envsubst"), ["web/web.yaml:12"]);
    assert_eq!(check("argocd-vault-plugin generate -"), [""; 0]);
}

#[test]
fn a_values_file_beside_a_deployed_one_gets_the_same_step() {
    let step = run_step("helm upgrade --install web chart -f ops/east.yaml --set tag=$GITHUB_SHA");
    let report =
        with_chart(&[(".github/workflows/deploy.yml", &step), ("ops/other.yaml", "region: north\n")]).check(&[]);
    assert_eq!(errors(&report), ["ops/west.yaml:1"], "{report:#?}");
    let standings: Vec<_> = report.json["targets"].as_array().unwrap().iter().map(|it| text(&it["standing"])).collect();
    assert_eq!(standings, ["deployed", "sibling"]);
}

#[test]
fn an_overlay_beside_a_deployed_one_gets_the_same_step() {
    let project = Project::new(&[
        ("Makefile", "deploy:\n\texport TAG=1; kustomize build overlays/prod | envsubst | kubectl apply -f -\n"),
        ("base/kustomization.yaml", "resources: [web.yaml]\n"),
        ("base/web.yaml", &web("example.com/web:${TAG}", "")),
        ("overlays/prod/kustomization.yaml", "resources: [../../base]\n"),
        ("overlays/dev/kustomization.yaml", "resources: [../../base]\n"),
    ]);
    assert_eq!(project.check(&[]).faults(), [""; 0]);
    project.write("overlays/dev/kustomization.yaml", "resources: [../../base]\nnamePrefix: Dev_\n");
    assert_eq!(errors(&project.check(&[])), ["overlays/dev/kustomization.yaml:2"]);
}

#[test]
fn an_edit_of_a_step_reaches_its_targets() {
    let step = |memory: &str| format!("helm upgrade --install web chart --set tag=1 --set memory={memory}\n");
    let project = with_chart(&[("deploy.sh", &step("1Gi"))]);
    project.commit();
    project.write("deploy.sh", format!("# A line that moves the command.\n{}", step("1Gi")));
    assert_eq!(project.check(&["--changed-since", "HEAD", "--only-new"]).status, 0);
    project.write("deploy.sh", step("1GB"));
    assert_eq!(errors(&project.check(&["--changed-since", "HEAD", "--only-new"])), ["deploy.sh:1"]);
}

#[test]
fn a_missing_file_that_git_ignores_may_be_written_by_an_earlier_step() {
    let project = Project::new(&[
        ("deploy.sh", "kubectl apply -k overlay\n"),
        ("overlay/kustomization.yaml", "resources: [../downloads/crds.yaml]\n"),
    ]);
    assert_eq!(errors(&project.check(&[])), ["overlay/kustomization.yaml:1"]);
    project.write(".gitignore", "downloads\n");
    let report = project.check(&[]);
    assert_eq!((report.findings().len(), report.json["status"].as_str()), (0, Some("incomplete")));
    project.write(".github/workflows/deploy.yml", run_step("kubectl apply -k overlay"));
    project.write("deploy.sh", "");
    assert_eq!(errors(&project.check(&[])), ["overlay/kustomization.yaml:1"]);
}

#[test]
fn a_template_is_judged_where_a_step_is_not_understood() {
    let call = "on: push\njobs:\n  deploy:\n    uses: team/ci/.github/workflows/deploy_app.yaml@main\n";
    let project =
        Project::new(&[(".github/workflows/deploy.yml", call), ("k8s/deployment.tmpl", &web("web:__TAG__", ""))]);
    assert_eq!(project.check(&[]).status, 0);
    project.write("k8s/deployment.tmpl", web("web:__TAG__", UNKNOWN_FIELD));
    assert_eq!(errors(&project.check(&[])), ["k8s/deployment.tmpl:12"]);
}

#[test]
fn what_echo_prints_is_judged_if_it_is_a_whole_manifest() {
    let check = |text: &str| {
        Project::new(&[("Makefile", &format!("deploy:\n\techo \"{text}\" | kubectl apply -f -\n"))]).check(&[])
    };
    assert_eq!(check(r"apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}").json["status"], "passed");
    assert_eq!(check(r"apiVersion: v1\nkind: Namespace\nmetadata: {name: Shop}").status, 1);
    assert_eq!(check("apiVersion: v1").json["status"], "incomplete");
}

#[test]
fn a_chart_whose_metadata_a_program_writes_is_counted() {
    let script = "mkdir built\ncp -r chart/templates built/templates\n./tools/stamp > built/Chart.yaml\n\
        helm install web built --set tag=1\n";
    let project = with_chart(&[("deploy.sh", script)]);
    let report = project.check(&[]);
    assert_eq!((report.status, text(&report.json["status"])), (0, "incomplete"), "{report:#?}");
    project.write("chart/templates/web.yaml", web(GOOD, UNKNOWN_FIELD));
    assert_eq!(errors(&project.check(&[])), ["chart/templates/web.yaml:12"]);
}

#[test]
fn a_key_without_a_value_may_be_filled_by_a_filter() {
    let step = "yq e '(.metadata.name = \"web\")' web.yaml | kubectl apply -f -\n";
    let slot = web(GOOD, "").replace("{name: web}", "{name: }");
    let project = Project::new(&[("deploy.sh", step), ("web.yaml", &slot)]);
    assert_eq!(project.check(&[]).status, 0);
    project.write("web.yaml", slot.replace("image:", "imagePullPolicy: Always #"));
    assert_eq!(project.check(&[]).status, 1);
    project.write("web.yaml", slot);
    project.write("deploy.sh", "kubectl apply -f web.yaml\n");
    assert_eq!(errors(&project.check(&[])), ["web.yaml:3"]);
}

#[test]
fn a_variable_that_collects_flags_may_give_values_but_a_release_name_does_not() {
    let script = |default| format!("if [ -z \"$ARGS\" ]; then\n  ARGS={default}\nfi\nhelm install $ARGS chart\n");
    let project = with_chart(&[("deploy.sh", &script("\"web --set tag=1\""))]);
    assert_eq!(errors(&project.check(&[])), [""; 0]);
    project.write("chart/templates/web.yaml", web(GOOD, UNKNOWN_FIELD));
    assert_eq!(errors(&project.check(&[])), ["chart/templates/web.yaml:12"]);
    for name in ["web", "$(hostname -f)"] {
        assert_eq!(errors(&with_chart(&[("deploy.sh", &script(name))]).check(&[])), ["chart/templates/web.yaml:11"]);
    }
}
