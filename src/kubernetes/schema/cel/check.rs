//! The type checker. It refuses only what the server refuses: a type that is not known here is `dyn`.

use super::cost;
use super::eval::Evaluator;
use super::expr::{Access, Call, Expr, FieldName, Item, Loop, LoopKind};
use super::library::{self, Returns};
use super::operators::Operator;
use super::types::Type;
use super::value::{Kind, budget};
use crate::text::syntax::{go_regex, suggest};

/// The methods that lead from `authorizer` to a decision.
pub(super) const AUTHORIZER_METHODS: [&str; 14] = [
    "path",
    "group",
    "serviceAccount",
    "resource",
    "subresource",
    "namespace",
    "name",
    "fieldSelector",
    "labelSelector",
    "check",
    "allowed",
    "reason",
    "errored",
    "error",
];

type Checked<'s> = Result<Type<'s>, String>;

pub(super) struct Checker<'e, 's> {
    /// Innermost last.
    variables: Vec<(&'e str, Type<'s>)>,
    minor: u8,
    /// No more than the server's estimate for what was checked so far.
    pub cost: u64,
    /// Only the list given to `format` may mix types.
    allows_mixed_literals: bool,
}

impl<'e, 's> Checker<'e, 's> {
    pub(super) fn new(variables: Vec<(&'e str, Type<'s>)>, minor: u8) -> Self {
        Self { variables, minor, cost: 0, allows_mixed_literals: false }
    }

    fn charge(&mut self, cost: u64) {
        self.cost = self.cost.saturating_add(cost);
    }

    /// Checks a part whose cost does not simply add to the whole.
    fn apart<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T, String>) -> Result<(T, u64), String> {
        let before = std::mem::take(&mut self.cost);
        let checked = check(self)?;
        Ok((checked, std::mem::replace(&mut self.cost, before)))
    }

    pub(super) fn expect(&mut self, expr: &'e Expr, kind: Kind, role: &str) -> Checked<'s> {
        let found = self.check(expr)?;
        if found.could_be(kind) { Ok(found) } else { Err(format!("{role} must be {}, not {found}", Type::from(kind))) }
    }

    fn check(&mut self, expr: &'e Expr) -> Checked<'s> {
        self.charge(cost::of_node(expr));
        Ok(match expr {
            Expr::Null => Kind::Null.into(),
            Expr::Bool(_) => Kind::Bool.into(),
            Expr::Int(_) => Kind::Int.into(),
            Expr::Uint(_) => Kind::Uint.into(),
            Expr::Double(_) => Kind::Double.into(),
            Expr::String(text) => Type::from(Kind::String).sized(text.chars().count() as u64),
            Expr::Bytes(_) => Kind::Bytes.into(),
            Expr::Name(name) => self.variable(name)?,
            Expr::Select(operand, field, access) => {
                let operand = self.check(operand)?;
                self.charge(u64::from(*access != Access::Presence && operand.kind != Kind::Dyn));
                access_part(&operand, *access, |operand| field_of(operand, field))?
            }
            Expr::Index(operands, access) => {
                let (operand, key) = (self.check(&operands[0])?, self.check(&operands[1])?);
                access_part(&operand, *access, |operand| item_of(operand, &key))?
            }
            Expr::List(items) => self.literal(Kind::List, items.iter())?,
            Expr::Map(entries) => {
                for (key, _) in entries {
                    self.check(key)?;
                }
                self.literal(Kind::Map, entries.iter().map(|(_, item)| item))?
            }
            Expr::Not(operand) => {
                self.expect(operand, Kind::Bool, "the operand of !")?;
                Kind::Bool.into()
            }
            Expr::Negate(operand) => match self.check(operand)? {
                number if number.could_be(Kind::Int) || number.could_be(Kind::Double) => number.kind.into(),
                other => return Err(format!("{other} cannot be negated")),
            },
            Expr::Logic(_, operands) => {
                for operand in operands.iter() {
                    self.expect(operand, Kind::Bool, "an operand of && or ||")?;
                }
                Kind::Bool.into()
            }
            Expr::Conditional(parts) => self.conditional(parts)?,
            Expr::Binary(operator, operands) => {
                let (left, right) = (self.check(&operands[0])?, self.check(&operands[1])?);
                self.charge(cost::of_operator(*operator, &left, &right));
                binary(*operator, &left, &right)
                    .ok_or_else(|| format!("{} does not apply to {left} and {right}", operator.symbol()))?
            }
            Expr::Call(call) => {
                let mixes = self.allows_mixed_literals || &*call.name == "format";
                let outer = std::mem::replace(&mut self.allows_mixed_literals, mixes);
                let result = self.call(call)?;
                self.allows_mixed_literals = outer;
                check_literal_argument(expr, call)?;
                result
            }
            Expr::Loop(each) => self.check_loop(each)?,
        })
    }

    fn variable(&self, name: &str) -> Checked<'s> {
        match self.variables.iter().rev().find(|(known, _)| *known == name) {
            Some((_, known)) => Ok(known.clone()),
            None if Kind::named(name).is_some() => Ok(Kind::Type.into()),
            None => {
                Err(format!("{name} is not declared{}", hint(name, self.variables.iter().map(|(known, _)| *known))))
            }
        }
    }

    fn available(&self, name: &str, since: u8) -> Result<(), String> {
        if self.minor >= since { Ok(()) } else { Err(format!("{name} needs Kubernetes 1.{since} or newer")) }
    }

    fn literal(&mut self, kind: Kind, items: impl ExactSizeIterator<Item = &'e Item>) -> Checked<'s> {
        let size = items.len() as u64;
        let mut common: Option<Type> = None;
        for Item { value, is_optional } in items {
            let item = self.check(value).map(|item| if *is_optional { item.element() } else { item })?;
            common = Some(match common {
                Some(earlier) if earlier.agrees_with(&item) => either(earlier, item),
                Some(_) if self.allows_mixed_literals => Kind::Dyn.into(),
                Some(earlier) => return Err(format!("a {} mixes {earlier} and {item}", kind.name())),
                None => item,
            });
        }
        Ok(Type::holding(kind, common.unwrap_or(Kind::Dyn.into())).sized(size))
    }

    fn conditional(&mut self, [test, then, otherwise]: &'e [Expr; 3]) -> Checked<'s> {
        self.expect(test, Kind::Bool, "the condition of ?:")?;
        let (then, then_cost) = self.apart(|checker| checker.check(then))?;
        let (otherwise, otherwise_cost) = self.apart(|checker| checker.check(otherwise))?;
        self.charge(then_cost.max(otherwise_cost));
        if !then.agrees_with(&otherwise) {
            return Err(format!("the branches of ?: are {then} and {otherwise}"));
        }
        Ok(either(then, otherwise))
    }

    fn call(&mut self, call: &'e Call) -> Checked<'s> {
        let name = &*call.name;
        let arguments = call.arguments.iter().map(|argument| self.check(argument)).collect::<Result<Vec<_>, _>>()?;
        if AUTHORIZER_METHODS.contains(&name) && self.variable("authorizer").is_ok() {
            return Ok(Kind::Dyn.into());
        }
        let mut fitting =
            call.overloads.iter().filter(|overload| overload.accepts(arguments.iter().map(|given| given.kind)));
        let Some(overload) = fitting.next() else {
            if !library::names().any(|known| known == name) {
                return Err(format!("there is no function {name}{}", hint(name, library::names())));
            }
            let given: Vec<_> = arguments.iter().map(Type::to_string).collect();
            return Err(format!("{name} cannot be called in this way on ({})", given.join(", ")));
        };
        self.available(name, overload.since)?;
        let first = arguments.first().cloned().unwrap_or(Kind::Dyn.into());
        if name == "orValue" && !first.element().agrees_with(&arguments[1]) {
            return Err(format!("orValue gives {} in place of {}", arguments[1], first.element()));
        }
        let (cost, size) = cost::of_call(call, &arguments, self.minor);
        self.charge(cost);
        let result = match overload.returns {
            Returns::Is(kind) => kind.into(),
            Returns::ListOf(kind) => Type::holding(Kind::List, kind.into()),
            Returns::Same => first,
            Returns::Element => first.element(),
            Returns::OptionalOfSame => first.optional(),
            Returns::OptionalOfElement => first.element().optional(),
        };
        Ok(result.computed().sized(size))
    }

    fn check_loop(&mut self, each: &'e Loop) -> Checked<'s> {
        let range = self.check(&each.range)?;
        let is_over_optional = matches!(each.kind, LoopKind::OptMap | LoopKind::OptFlatMap);
        let item = match range.kind {
            Kind::Map if each.key.is_none() && !is_over_optional => range.key(),
            Kind::List | Kind::Map if !is_over_optional => range.element(),
            Kind::Optional if is_over_optional => range.element(),
            Kind::Dyn => Kind::Dyn.into(),
            _ => return Err(format!("this kind of loop cannot run over {range}")),
        };
        let outer = self.variables.len();
        if let Some(key) = &each.key {
            self.available("a loop with two variables", 33)?;
            self.variables.push((key, range.key()));
        }
        self.variables.push((&each.item, item));
        let (body, step_cost) = self.apart(|checker| {
            if let Some(filter) = &each.filter {
                checker.expect(filter, Kind::Bool, "a filter")?;
            }
            let is_test = matches!(each.kind, LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne);
            checker.expect(&each.body, if is_test { Kind::Bool } else { Kind::Dyn }, "the test of a loop")
        })?;
        self.variables.truncate(outer);
        self.charge(cost::of_loop(each.kind, range.size, step_cost));
        Ok(match each.kind {
            LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne => Kind::Bool.into(),
            LoopKind::ToList => Type::holding(Kind::List, body).sized(range.size),
            LoopKind::ToMap => Type::holding(Kind::Map, body),
            LoopKind::ToEntries => Kind::Map.into(),
            LoopKind::SortBy => self.available("sortBy", 35).map(|()| range.computed())?,
            LoopKind::OptMap => body.optional(),
            LoopKind::OptFlatMap => body.computed(),
        })
    }
}

fn hint<'k>(written: &str, known: impl Iterator<Item = &'k str>) -> String {
    suggest::nearest(written, known).map(|meant| format!("; did you mean {meant}?")).unwrap_or_default()
}

/// The type of a value that is one of two whose types agree.
fn either<'s>(left: Type<'s>, right: Type<'s>) -> Type<'s> {
    let size = left.size.max(right.size);
    let is_vague = left.kind != right.kind || (left.element().kind != right.element().kind);
    match (is_vague, left.kind == right.kind) {
        (false, _) => left.computed().sized(size),
        (true, true) => left.kind.into(),
        (true, false) => Kind::Dyn.into(),
    }
}

/// A field or item, which is optional if it is asked for so or if what holds it is.
fn access_part<'s>(operand: &Type<'s>, access: Access, part: impl FnOnce(&Type<'s>) -> Checked<'s>) -> Checked<'s> {
    let is_optional = operand.kind == Kind::Optional;
    let found = if is_optional { part(&operand.element()) } else { part(operand) }?;
    Ok(match access {
        Access::Presence => Kind::Bool.into(),
        Access::Plain if !is_optional => found,
        _ => found.optional(),
    })
}

fn field_of<'s>(operand: &Type<'s>, field: &FieldName) -> Checked<'s> {
    let name = &field.written;
    match operand.kind {
        Kind::Dyn => Ok(Kind::Dyn.into()),
        Kind::Map => Ok(operand.element().computed().sized(0)),
        Kind::Object => operand
            .field(&field.property)
            .ok_or_else(|| format!("the schema gives no type to a field {name}{}", hint(name, operand.field_names()))),
        _ => Err(format!("{operand} has no field {name}")),
    }
}

fn item_of<'s>(operand: &Type<'s>, key: &Type<'s>) -> Checked<'s> {
    match operand.kind {
        Kind::Dyn | Kind::List | Kind::Map if operand.key().agrees_with(key) => Ok(operand.element()),
        _ => Err(format!("{operand} cannot be indexed with {key}")),
    }
}

fn binary<'s>(operator: Operator, left: &Type<'s>, right: &Type<'s>) -> Option<Type<'s>> {
    use Kind::{Bytes, Double, Duration, Dyn, Int, List, Map, String, Timestamp, Uint};
    use Operator::{Add, Divide, Equal, In, Multiply, NotEqual, Remainder, Subtract};
    let test = |is_sound: bool| is_sound.then(|| Kind::Bool.into());
    let same = || left.agrees_with(right).then(|| either(left.clone(), right.clone()));
    match (operator, left.kind, right.kind) {
        (Equal | NotEqual, ..) => test(left.agrees_with(right)),
        (In, _, List) => test(left.agrees_with(&right.element())),
        (In, _, kind) => test(matches!(kind, Map | Dyn) && left.agrees_with(&right.key())),
        (Add | Subtract | Multiply | Divide | Remainder, Dyn, _)
        | (Add | Subtract | Multiply | Divide | Remainder, _, Dyn) => Some(Dyn.into()),
        (Add | Subtract, Timestamp, Duration) | (Add, Duration, Timestamp) => Some(Timestamp.into()),
        (Subtract, Timestamp, Timestamp) => Some(Duration.into()),
        (Add, String | Bytes | List, _) => same().map(|sum| sum.sized(left.size.saturating_add(right.size))),
        (Add | Subtract, Duration, _) | (Add | Subtract | Multiply | Divide, Int | Uint | Double, _) => same(),
        (Remainder, Int | Uint, _) => same(),
        (Add | Subtract | Multiply | Divide | Remainder, ..) => None,
        (_, Dyn, kind) | (_, kind, Dyn) => test(kind == Dyn || kind.is_ordered()),
        (_, left, right) => test((left == right && left.is_ordered()) || (left.is_number() && right.is_number())),
    }
}

/// The server reads a literal pattern, duration or time when it compiles the expression.
fn check_literal_argument(expr: &Expr, call: &Call) -> Result<(), String> {
    match (&*call.name, call.arguments.as_slice()) {
        ("matches" | "find" | "findAll", [_, Expr::String(pattern), ..]) => {
            go_regex::check(pattern).map_err(|error| format!("the pattern of {} is invalid: {error}", call.name))
        }
        ("duration" | "timestamp", [Expr::String(text)]) => {
            let value = Evaluator::new(&[], &budget(0)).eval(expr);
            value.map(drop).map_err(|_| format!("{text:?} is not a {}", call.name))
        }
        _ => Ok(()),
    }
}
