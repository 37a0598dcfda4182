//! The operations of a JSON patch.

use super::value::{Data, Value};

/// The parent that a JSON pointer leads to, and its last step.
pub fn resolve(root: &Value, pointer: &Value) -> Option<(Value, String)> {
    let mut steps: Vec<_> =
        pointer.as_str().split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
    let last = steps.pop()?;
    Some((steps.iter().try_fold(root.clone(), |parent, step| parent.child(step))?, last))
}

fn take(parent: &Value, step: &str) -> Option<Value> {
    match &parent.data {
        Data::List(items) => {
            step.parse().ok().filter(|&index| index < parent.len()).map(|index| items.borrow_mut().remove(index))
        }
        _ => parent.remove(step),
    }
}

/// Gives nothing where the operation fails.
pub fn operate(root: &Value, operation: &Value) -> Option<()> {
    let (path, op) = (operation.at("path"), operation.at("op"));
    let source = || resolve(root, &operation.at("from"));
    let value = match op.as_str() {
        "move" => source().and_then(|(parent, step)| take(&parent, &step))?,
        "copy" => source().and_then(|(parent, step)| parent.child(&step))?.deep_copy(),
        _ => operation.at("value").deep_copy(),
    };
    let (parent, step) = resolve(root, &path)?;
    let key = match op.as_str() {
        "test" => return (parent.child(&step)? == value).then_some(()),
        "remove" => return take(&parent, &step).map(drop),
        "replace" => take(&parent, &step).map(|old| old.key),
        _ => None,
    };
    match &parent.data {
        Data::List(items) => {
            let index =
                if step == "-" { parent.len() } else { step.parse().ok().filter(|&index| index <= parent.len())? };
            items.borrow_mut().insert(index, value);
        }
        Data::Map(_) => parent.set(&step, value.under(key.unwrap_or_else(|| path.whole()))),
        _ => return None,
    }
    Some(())
}
