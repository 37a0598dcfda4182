//! The keys of a helmfile. helmfile refuses any other, but a later version may have more, so only a typo is a fault.

use crate::common::model::{Fault, Suggestion};
use crate::plan::deployers::evaluation::rules::SETTINGS;
use crate::plan::deployers::evaluation::{Evaluated, Evaluation};
use crate::text::syntax::suggest;
use crate::text::trace::Value;

const OF_STATE: &str = "apiVersions bases chart commonLabels context defaultInherit environments helmBinary \
    helmDefaults helmfiles hooks kubeContext kubeVersion kustomizeBinary lockFilePath missingFileHandler namespace \
    releases repositories templates values charts";

const OF_RELEASE: &str = "adopt apiVersions atomic chart chartPath cleanupOnFail condition conditionTemplate \
    createNamespace dependencies devel directory disableValidation env force forceNamespace historyMax hooks inherit \
    installed installedTemplate jsonPatches kubeContext kubeVersion labels missingFileHandler name namespace needs \
    postRenderer postRendererArgs secrets set setString setTemplate strategicMergePatches timeout transformers values \
    valuesPathPrefix valuesTemplate verify version wait waitForJobs waitTemplate verifyTemplate";

const OF_ENVIRONMENT: &str = "kubeContext mergeStrategy missingFileHandler secrets values";

pub fn check_state(state: &Value, evaluation: &Evaluation<'_>) -> Evaluated<()> {
    check(state, OF_STATE, evaluation)?;
    for environment in state.at("environments").children() {
        check(&environment, OF_ENVIRONMENT, evaluation)?;
    }
    for release in state.at("releases").items().into_iter().chain(state.at("templates").children()) {
        check(&release, OF_RELEASE, evaluation)?;
    }
    Ok(())
}

fn check(map: &Value, keys: &str, evaluation: &Evaluation<'_>) -> Evaluated<()> {
    for (key, value) in map.entries() {
        if keys.split(' ').all(|known| known != key)
            && let Some(meant) = suggest::nearest(&key, keys.split(' '))
        {
            let fault = Fault::new(&SETTINGS, format!("helmfile does not know the key `{key}`"));
            return Err(evaluation.stop(fault.help(Suggestion::rename_key(meant)), &value.key));
        }
    }
    Ok(())
}
