//! What one module of Rego defines and calls, and which of its statements need a guard.

use std::collections::BTreeMap;
use std::ops::Range;

use regorus::unstable::{BoolOp, Expr, Literal, Module, Query, Ref, Rule, RuleHead, Span};
use regorus::utils::get_path_string;

use super::builtins::READS_USER;

const MAX_DEPTH: usize = 200;
/// The field of `input.review` that only a cluster can fill.
const USER: &str = "userInfo";

pub struct Call {
    /// The path of the rule that it stands in.
    pub caller: String,
    pub name: String,
    /// The bytes of the name.
    pub bytes: Range<usize>,
}

/// A statement that needs a check before it.
pub struct Guarded {
    pub bytes: Range<usize>,
    /// It is the whole body of a rule, without braces.
    pub is_bare: bool,
    /// The operands that OPA evaluates outside a `not`, so that the rule is undefined if one of them is.
    pub operands: Vec<Range<usize>>,
    pub reads_user: bool,
}

/// What one module defines and calls.
#[derive(Default)]
pub struct Outline {
    package: String,
    /// The path that each imported name stands for.
    imports: BTreeMap<String, String>,
    /// Their full paths.
    pub rules: Vec<String>,
    /// The paths of those rules that take arguments.
    pub functions: Vec<String>,
    pub calls: Vec<Call>,
    pub guarded: Vec<Guarded>,
    is_too_deep: bool,
}

impl Outline {
    /// Fails with the reason if regorus cannot run the module as OPA does.
    pub fn of(module: &Module, package: &str) -> Result<Self, &'static str> {
        let mut outline = Self { package: package.into(), ..Self::default() };
        for import in &module.imports {
            if import.span.text().contains(USER) {
                return Err(READS_USER);
            }
            let path = get_path_string(&import.refr, None).unwrap_or_default();
            let name = import.r#as.as_ref().map(Span::text).or(path.rsplit('.').next()).unwrap_or_default();
            if path.starts_with("data.") {
                outline.imports.insert(name.into(), path.clone());
            }
        }
        for rule in &module.policy {
            outline.rule(rule)?;
        }
        if outline.is_too_deep { Err("its Rego is nested too deeply") } else { Ok(outline) }
    }

    /// The path that a called name has if the template defines it, and whether an import gives that path.
    pub fn resolve(&self, name: &str) -> (String, bool) {
        let first = name.split('.').next().unwrap_or(name);
        match self.imports.get(first) {
            Some(path) => (format!("{path}{}", &name[first.len()..]), true),
            None if first == "data" => (name.into(), false),
            None => (format!("{}.{name}", self.package), false),
        }
    }

    fn rule(&mut self, rule: &Rule) -> Result<(), &'static str> {
        let (name, value, bodies) = match rule {
            Rule::Default { refr, value, .. } => (refr, Some(value), &[][..]),
            Rule::Spec { head: RuleHead::Set { refr, key, .. }, bodies, .. } => (refr, key.as_ref(), &bodies[..]),
            Rule::Spec {
                head: RuleHead::Compr { refr, assign, .. } | RuleHead::Func { refr, assign, .. },
                bodies,
                ..
            } => (refr, assign.as_ref().map(|assign| &assign.value), &bodies[..]),
        };
        let mut values = value.into_iter().chain(bodies.iter().filter_map(|body| Some(&body.assign.as_ref()?.value)));
        if values.any(|value| value.span().text().contains(USER)) {
            return Err(READS_USER);
        }
        self.rules.push(format!("{}.{}", self.package, root_of(name)));
        if matches!(rule, Rule::Spec { head: RuleHead::Func { .. }, .. }) {
            self.functions.extend(self.rules.last().cloned());
        }
        self.expression(name, 0);
        value.into_iter().for_each(|value| self.expression(value, 0));
        for body in bodies {
            body.assign.iter().for_each(|assign| self.expression(&assign.value, 0));
            let first = self.guarded.len();
            self.query(&body.query, 0);
            if let Some(statement) = self.guarded.get_mut(first) {
                statement.is_bare = statement.bytes.start == body.query.span.start as usize;
            }
        }
        Ok(())
    }

    fn query(&mut self, query: &Query, depth: usize) {
        for statement in &query.stmts {
            statement.with_mods.iter().for_each(|with| self.expression(&with.r#as, depth));
            let operands = match &statement.literal {
                Literal::NotExpr { expr, .. } if statement.with_mods.is_empty() => outer_operands(expr),
                _ => Vec::new(),
            };
            let reads_user = statement.span.text().contains(USER);
            if reads_user || !operands.is_empty() {
                let bytes = statement.span.start as usize..statement.span.end as usize;
                self.guarded.push(Guarded { bytes, is_bare: false, operands, reads_user });
            }
            match &statement.literal {
                Literal::Expr { expr, .. } | Literal::NotExpr { expr, .. } => self.expression(expr, depth),
                Literal::SomeIn { collection, .. } => self.expression(collection, depth),
                Literal::Every { domain, query, .. } => {
                    self.expression(domain, depth);
                    self.query(query, depth + 1);
                }
                Literal::SomeVars { .. } => {}
            }
        }
    }

    fn expression(&mut self, expression: &Expr, depth: usize) {
        self.is_too_deep |= depth > MAX_DEPTH;
        if self.is_too_deep {
            return;
        }
        match expression {
            Expr::Call { fcn, .. } => {
                let caller = self.rules.last().cloned().unwrap_or_default();
                self.calls.push(Call { caller, name: root_of(fcn), bytes: bytes_of(fcn) });
            }
            Expr::ArrayCompr { query, .. } | Expr::SetCompr { query, .. } | Expr::ObjectCompr { query, .. } => {
                self.query(query, depth + 1);
            }
            _ => {}
        }
        for part in parts_of(expression) {
            self.expression(part, depth + 1);
        }
    }
}

/// Without the query of a comprehension.
pub fn parts_of(expression: &Expr) -> Vec<&Ref<Expr>> {
    match expression {
        Expr::Call { params: items, .. } | Expr::Array { items, .. } | Expr::Set { items, .. } => {
            items.iter().collect()
        }
        Expr::Object { fields, .. } => fields.iter().flat_map(|(_, key, value)| [key, value]).collect(),
        Expr::ArrayCompr { term: part, .. }
        | Expr::SetCompr { term: part, .. }
        | Expr::UnaryExpr { expr: part, .. }
        | Expr::RefDot { refr: part, .. } => vec![part],
        Expr::ObjectCompr { key: lhs, value: rhs, .. }
        | Expr::RefBrack { refr: lhs, index: rhs, .. }
        | Expr::BinExpr { lhs, rhs, .. }
        | Expr::BoolExpr { lhs, rhs, .. }
        | Expr::ArithExpr { lhs, rhs, .. }
        | Expr::AssignExpr { lhs, rhs, .. } => vec![lhs, rhs],
        Expr::Membership { key, value, collection, .. } => key.iter().chain([value, collection]).collect(),
        _ => Vec::new(),
    }
}

/// The dotted name that a reference starts with.
fn root_of(reference: &Expr) -> String {
    match reference {
        Expr::RefBrack { refr, index, .. } if !matches!(**index, Expr::String { .. }) => root_of(refr),
        _ => get_path_string(reference, None).unwrap_or_default(),
    }
}

/// Of a name, a reference or a call.
fn bytes_of(expression: &Expr) -> Range<usize> {
    let mut first = expression;
    while let Expr::RefDot { refr, .. } | Expr::RefBrack { refr, .. } | Expr::Call { fcn: refr, .. } = first {
        first = refr;
    }
    first.span().start as usize..expression.span().end as usize
}

/// OPA keeps only a reference, a comparison of references for equality, and the outermost call inside a `not`.
fn outer_operands(negated: &Expr) -> Vec<Range<usize>> {
    // Each with whether it stays inside the `not` if it is a reference.
    let mut pending = match negated {
        Expr::Call { params, .. } => params.iter().map(|it| (&**it, false)).collect(),
        Expr::BoolExpr { op: BoolOp::Eq, lhs, rhs, .. } | Expr::AssignExpr { lhs, rhs, .. } => {
            vec![(&**lhs, true), (&**rhs, true)]
        }
        _ => vec![(negated, true)],
    };
    let mut operands = Vec::new();
    while let Some((part, stays)) = pending.pop() {
        match part {
            Expr::Var { span, .. } if stays || span.text() == "_" => {}
            Expr::RefDot { refr, .. } if stays => pending.push((refr, true)),
            Expr::RefBrack { refr, index, .. } if stays => pending.extend([(&**refr, true), (&**index, false)]),
            Expr::Var { .. } | Expr::RefDot { .. } | Expr::RefBrack { .. } | Expr::Call { .. } => {
                operands.push(bytes_of(part))
            }
            Expr::ArrayCompr { .. } | Expr::SetCompr { .. } | Expr::ObjectCompr { .. } => {}
            _ => pending.extend(parts_of(part).into_iter().map(|it| (&**it, false))),
        }
    }
    operands
}
