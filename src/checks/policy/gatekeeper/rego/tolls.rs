//! regorus takes one step for an operator or a literal, however large the values are, and `[x, x]` doubles a value
//! without copying it. So the source is rewritten to pass such values through functions that pay for their size.

use std::ops::Range;

use regorus::unstable::{ArithOp, AssignOp, BoolOp, Expr, Literal, LiteralStmt, Module, Query, Rule, RuleHead, Span};
use regorus::unstable::{Token, TokenKind};
use regorus::utils::get_path_string;
use rustc_hash::FxHashMap;

use super::outline::parts_of;
use super::prices::{KEPT, MADE, READ};
use super::repairs::{Edit, edited, tokens};

/// `is_function` says whether a name in this module is a function's.
pub fn add_to(source: &str, module: &Module, is_function: &dyn Fn(&str) -> bool) -> String {
    let (mut open, mut braces) = (Vec::new(), FxHashMap::default());
    for Token(kind, span) in tokens(source) {
        match (kind, span.text()) {
            (TokenKind::Symbol, "{") => open.push(span.start as usize),
            (TokenKind::Symbol, "}") => braces.extend(open.pop().map(|start| (span.end as usize, start))),
            _ => {}
        }
    }
    let mut tolls = Tolls { source, braces, is_function, edits: Vec::new() };
    for rule in &module.policy {
        tolls.rule(rule);
    }
    edited(source, 0..source.len(), &tolls.edits)
}

struct Tolls<'a> {
    source: &'a str,
    /// The start of each pair of braces, by its end.
    braces: FxHashMap<usize, usize>,
    is_function: &'a dyn Fn(&str) -> bool,
    edits: Vec<Edit>,
}

impl Tolls<'_> {
    fn rule(&mut self, rule: &Rule) {
        // A default is a constant.
        let Rule::Spec { head, bodies, .. } = rule else { return };
        let (mut name, value) = match head {
            RuleHead::Set { refr, key, .. } => (refr, key.as_ref()),
            RuleHead::Compr { refr, assign, .. } | RuleHead::Func { refr, assign, .. } => {
                (refr, assign.as_ref().map(|assign| &assign.value))
            }
        };
        while let Expr::RefDot { refr, .. } | Expr::RefBrack { refr, .. } = &**name {
            if let Expr::RefBrack { index, .. } = &**name {
                self.through(KEPT, index);
            }
            name = refr;
        }
        for value in value.into_iter().chain(bodies.iter().filter_map(|body| Some(&body.assign.as_ref()?.value))) {
            if matches!(head, RuleHead::Func { .. }) { self.value(value) } else { self.through(KEPT, value) }
        }
        for body in bodies {
            for statement in &body.query.stmts {
                self.statement(statement, statement.span.start == body.query.span.start);
            }
        }
    }

    fn query(&mut self, query: &Query) {
        query.stmts.iter().for_each(|statement| self.statement(statement, false));
    }

    /// A bare statement is the whole body of a rule, without braces.
    fn statement(&mut self, statement: &LiteralStmt, is_bare: bool) {
        let (first_edit, mut variables) = (self.edits.len(), Vec::new());
        match &statement.literal {
            Literal::Expr { expr, .. } | Literal::NotExpr { expr, .. } => self.whole(expr, &mut variables),
            Literal::SomeIn { collection, .. } => self.value(collection),
            Literal::Every { domain, query, .. } => {
                self.value(domain);
                self.query(query);
            }
            Literal::SomeVars { .. } => {}
        }
        for with in &statement.with_mods {
            if !get_path_string(&with.r#as, None).is_ok_and(|name| (self.is_function)(&name)) {
                self.through(KEPT, &with.r#as);
            }
        }
        if !variables.is_empty() {
            // The order of statements is free, so this one waits for the variables that the next one binds.
            let Range { start, end } = bytes(&statement.span);
            let modifiers = statement.with_mods.first().map_or("", |with| &self.source[with.span.start as usize..end]);
            let (open, close) = if is_bare { ("{ ", " }") } else { ("", "") };
            let toll = format!("{open}{MADE}([{}]) {modifiers}; ", variables.join(", "));
            self.edits.insert(first_edit, (start..start, toll));
            self.edits.push((end..end, close.into()));
        }
    }

    /// An expression that is a whole statement. Only here can a literal bind the variables in it.
    fn whole<'e>(&mut self, expression: &'e Expr, variables: &mut Vec<&'e str>) {
        let (values, patterns) = match expression {
            Expr::AssignExpr { op: AssignOp::ColEq, rhs, .. } => (std::slice::from_ref(rhs), Vec::new()),
            Expr::AssignExpr { lhs, rhs, .. } => (&[][..], vec![lhs, rhs]),
            // The guards of `repairs` only ask whether their operands are defined.
            Expr::Call { fcn, params, .. } if fcn.span().text() == "is_array" && params.len() == 1 => {
                return self.inside(&params[0]);
            }
            Expr::Call { fcn, params, .. } if fcn.span().text() == "print" => {
                return params.iter().for_each(|argument| self.through(READ, argument));
            }
            // The last argument may take the result.
            Expr::Call { params, .. } if let Some((last, rest)) = params.split_last() => (rest, vec![last]),
            _ => return self.value(expression),
        };
        values.iter().for_each(|value| self.value(value));
        for pattern in patterns {
            if may_bind(pattern) { self.pattern(pattern, variables) } else { self.value(pattern) }
        }
    }

    /// A call around a literal would keep it from binding its variables, so each part pays by itself.
    fn pattern<'e>(&mut self, pattern: &'e Expr, variables: &mut Vec<&'e str>) {
        for part in parts_of(pattern) {
            match &**part {
                Expr::Var { span, .. } if span.text() == "_" => {}
                Expr::Var { span, .. } => variables.push(span.text()),
                _ if may_bind(part) => self.pattern(part, variables),
                _ => self.through(MADE, part),
            }
        }
    }

    fn value(&mut self, expression: &Expr) {
        if makes_value(expression) { self.through(MADE, expression) } else { self.inside(expression) }
    }

    fn through(&mut self, toll: &str, expression: &Expr) {
        if is_constant(expression) {
            return;
        }
        let Range { start, end } = self.extent(expression);
        self.edits.push((start..start, format!(" {toll}(")));
        self.inside(expression);
        self.edits.push((end..end, ")".into()));
    }

    /// The span of a string leaves out its quotes, and that of an object starts at its last entry.
    fn extent(&self, expression: &Expr) -> Range<usize> {
        let Range { start, end } = bytes(expression.span());
        match expression {
            Expr::String { .. } | Expr::RawString { .. } => start - 1..end + 1,
            Expr::Object { .. } => self.braces.get(&end).copied().unwrap_or(start)..end,
            _ if let Some(first) = parts_of(expression).first() => start.min(self.extent(first).start)..end,
            _ => start..end,
        }
    }

    fn inside(&mut self, expression: &Expr) {
        match expression {
            Expr::ArrayCompr { term, query, .. } => {
                self.value(term);
                self.query(query);
            }
            Expr::SetCompr { term, query, .. } => {
                self.through(READ, term);
                self.query(query);
            }
            Expr::ObjectCompr { key, value, query, .. } => {
                self.through(READ, key);
                self.value(value);
                self.query(query);
            }
            Expr::BoolExpr { op: BoolOp::Lt | BoolOp::Le | BoolOp::Ge | BoolOp::Gt, lhs, rhs, .. }
                if !is_constant(lhs) && !is_constant(rhs) =>
            {
                self.through(READ, lhs);
                self.value(rhs);
            }
            Expr::Membership { key, value, collection, .. } => {
                key.iter().chain([value]).for_each(|part| self.value(part));
                self.through(READ, collection);
            }
            // An index may bind its variables, and is part of no new value.
            Expr::RefBrack { refr, index, .. } if may_bind(index) => {
                self.value(refr);
                self.inside(index);
            }
            _ => {
                for part in parts_of(expression) {
                    // One toll covers a nested literal or a chain of sums.
                    let is_covered =
                        (is_literal(expression) && is_literal(part)) || (is_sum(expression) && is_sum(part));
                    if is_covered { self.inside(part) } else { self.value(part) }
                }
            }
        }
    }
}

fn bytes(span: &Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

fn may_bind(expression: &Expr) -> bool {
    matches!(expression, Expr::Array { .. } | Expr::Object { .. })
}

fn is_literal(expression: &Expr) -> bool {
    may_bind(expression) || matches!(expression, Expr::Set { .. })
}

fn is_sum(expression: &Expr) -> bool {
    matches!(expression, Expr::BinExpr { .. } | Expr::ArithExpr { op: ArithOp::Add | ArithOp::Sub, .. })
}

fn makes_value(expression: &Expr) -> bool {
    is_literal(expression)
        || matches!(expression, Expr::ArrayCompr { .. } | Expr::SetCompr { .. } | Expr::ObjectCompr { .. })
        || matches!(expression, Expr::BinExpr { .. } | Expr::ArithExpr { .. })
}

fn is_constant(expression: &Expr) -> bool {
    match expression {
        Expr::Null { .. } | Expr::Bool { .. } | Expr::Number { .. } | Expr::String { .. } | Expr::RawString { .. } => {
            true
        }
        _ => is_literal(expression) && parts_of(expression).into_iter().all(|part| is_constant(part)),
    }
}
