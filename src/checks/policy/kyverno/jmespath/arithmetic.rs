//! Kyverno's arithmetic, which takes numbers, quantities and durations.

use jmespath::Variable;

use super::value::{Outcome, Stop, number};
use crate::text::syntax::go;
use crate::text::syntax::quantity::Quantity;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    None,
    Quantity,
    Seconds,
}

fn operand(value: &Variable) -> Option<(f64, Unit)> {
    let Some(text) = value.as_string() else { return Some((value.as_number()?, Unit::None)) };
    let quantity = Quantity::parse(text).map(|quantity| (quantity.as_float(), Unit::Quantity));
    quantity.or_else(|| Some((go::duration(text)? as f64 / go::SECOND as f64, Unit::Seconds)))
}

pub fn apply(operator: Operator, left: &Variable, right: &Variable) -> Outcome {
    let misfit = || Stop::Failed("arithmetic gets operands that do not fit".into());
    let ((left, left_unit), (right, right_unit)) = operand(left).zip(operand(right)).ok_or_else(misfit)?;
    let is_alike = left_unit == right_unit;
    let (result, unit) = match operator {
        Operator::Add if is_alike => (left + right, left_unit),
        Operator::Subtract if is_alike => (left - right, left_unit),
        Operator::Multiply if right_unit == Unit::None => (left * right, left_unit),
        Operator::Multiply if left_unit == Unit::None => (left * right, right_unit),
        Operator::Divide if is_alike && right != 0.0 => (left / right, Unit::None),
        Operator::Divide if right_unit == Unit::None && right != 0.0 => (left / right, left_unit),
        Operator::Modulo if is_alike && right != 0.0 && left.fract() == 0.0 && right.fract() == 0.0 => {
            (left % right, left_unit)
        }
        _ => return Err(misfit()),
    };
    // Kubernetes and Go keep both to a billionth.
    let rounded = if result.fract() == 0.0 { result } else { (result * 1e9).round() / 1e9 };
    match unit {
        Unit::None => number(result),
        Unit::Quantity => Ok(Variable::String(rounded.to_string()).into()),
        Unit::Seconds => Ok(Variable::String(format!("{rounded}s")).into()),
    }
}
