//! Expressions that yield a value.

use trommel_message::internal::Charset;

use super::shared::shared_start;
use super::{Evaluator, Item, Scoped};
use crate::Truth;
use crate::error::{Evaluated, Fault, FaultKind};
use crate::expr::{Case, Cast, Expr, ExprNode, Special, What, with_stack};
use crate::functions::{Arguments, Form, Function};
use crate::value::arithmetic::{Operator, apply, difference, sign};
use crate::value::cast::{Clauses, cast, from_fields};
use crate::value::compare::{Comparison, compare};
use crate::value::{Rules, Type, Value};

impl<'v> Evaluator<'v, '_> {
    #[inline]
    pub fn value(&self, node: &'v ExprNode, scope: Scoped<'_, 'v>) -> Evaluated<Value<'v>> {
        match &node.expr {
            Expr::Literal(value) => Ok(value.borrowed()),
            _ => self.variable(node, scope).map_err(|fault| fault.at(node.span)),
        }
    }

    fn variable(&self, node: &'v ExprNode, scope: Scoped<'_, 'v>) -> Evaluated<Value<'v>> {
        if self.env.loops.get() > 0 {
            self.env.charge(1)?;
        }
        let path = node.path().filter(|path| !path.is_list());
        match path.and_then(|path| shared_start(path, scope)) {
            Some((shared, row)) => self.value_in_row(shared, row),
            None if node.is_predicate() => self.truth(node, scope).map(Value::from),
            None => {
                self.once(node, scope, || with_stack(node.is_deep(), || self.computed(node, scope)))
            }
        }
    }

    #[inline(never)]
    fn computed(&self, node: &'v ExprNode, scope: Scoped<'_, 'v>) -> Evaluated<Value<'v>> {
        match &node.expr {
            Expr::Literal(value) => Ok(value.borrowed()),
            Expr::Property(name) => Value::from_scalar(self.view.property(name.as_bytes())),
            Expr::Jms(jms) => Ok(jms.read(self.view)),
            Expr::Descriptor(field) => Value::from_scalar(self.view.descriptor_field(field)),
            Expr::Path(path) if !path.is_list() => {
                self.locate(path, scope)?.map_or(Ok(Value::Null), |item| item.into_value(&self.env))
            }
            Expr::Arithmetic { rules, first, rest } => self.chain(*rules, first, rest, scope),
            Expr::Sign { rules, is_minus, operand } => {
                sign(*rules, *is_minus, self.value(operand, scope)?)
            }
            Expr::Difference(qualifier, operands) => difference(
                &self.value(&operands[0], scope)?,
                &self.value(&operands[1], scope)?,
                *qualifier,
                &self.env,
            ),
            Expr::Call(function, arguments) => self.call(function, arguments, scope),
            Expr::Special(special, arguments) => self.special(*special, arguments, scope),
            Expr::Case(case) => self.case(case, scope),
            Expr::Cast(cast) => self.cast(cast, scope),
            Expr::Select(select) if let What::Aggregate(aggregate, operand) = &select.what => {
                self.aggregate(select, *aggregate, operand.as_ref(), scope)
            }
            _ => Err(Fault::wrong_type("a list or a row stands where a single value is needed")),
        }
    }

    #[inline(never)]
    fn chain(
        &self,
        rules: Rules,
        first: &'v ExprNode,
        rest: &'v [(Operator, ExprNode)],
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<Value<'v>> {
        rest.iter().try_fold(self.value(first, scope)?, |left, (operator, right)| {
            let right = self.value(right, scope)?;
            // A DECIMAL operation can take as long as dozens of other steps.
            self.env.work(
                if matches!((&left, &right), (Value::Decimal(_), _) | (_, Value::Decimal(_))) {
                    4
                } else {
                    1
                },
            )?;
            self.env.work_on_bytes(left.size() + right.size())?;
            apply(rules, *operator, left, right, &self.env)
        })
    }

    #[inline(never)]
    fn call(
        &self,
        function: &Function,
        arguments: &'v [Option<ExprNode>],
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<Value<'v>> {
        let mut call =
            Arguments { values: Default::default(), name: function.name, env: &self.env };
        let run = |call: &mut Arguments<'v, '_>| {
            if call.values.iter().flatten().any(Value::is_null) {
                return Ok(Value::Null);
            }
            self.env.work_on_bytes(call.values.iter().flatten().map(Value::size).sum())?;
            (function.body)(call)
        };
        for (slot, argument) in arguments.iter().enumerate() {
            let value =
                argument.as_ref().map(|argument| self.value(argument, scope)).transpose()?;
            if matches!(function.form, Form::Fold) && slot > 1 {
                call.values = [Some(run(&mut call)?), value, None, None];
            } else {
                call.values[slot] = value;
            }
        }
        run(&mut call)
    }

    #[inline(never)]
    fn special(
        &self,
        special: Special,
        arguments: &'v [ExprNode],
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<Value<'v>> {
        let count_up_to = |most| self.count_up_to(most, &arguments[0], scope);
        match special {
            Special::Coalesce => {
                let mut values = arguments.iter().map(|argument| self.value(argument, scope));
                values.find(|value| !matches!(value, Ok(Value::Null))).unwrap_or(Ok(Value::Null))
            }
            Special::NullIf => {
                let value = self.value(&arguments[0], scope)?;
                Ok(if self.equals(&value, &arguments[1], scope)? { Value::Null } else { value })
            }
            Special::Exists => count_up_to(1).map(|count| Value::Boolean(count == 1)),
            Special::Singular => count_up_to(2).map(|count| Value::Boolean(count == 1)),
            Special::Cardinality => count_up_to(i64::MAX).map(Value::Integer),
            Special::The => self.first_member(&arguments[0], scope)?.into_value(&self.env),
            Special::FieldValue => self.value(&arguments[0], scope),
            Special::FieldName | Special::FieldNamespace
                if let Some(path) = arguments[0].path().filter(|path| !path.is_list())
                    && let Some((path, row)) = shared_start(path, scope) =>
            {
                let names = self.reach(path, |reached| reached.names(reached.in_row(row)?))?;
                Ok(names.map_or(Value::Null, |(name, namespace)| {
                    Value::text(if special == Special::FieldName { name } else { namespace })
                }))
            }
            _ => Ok(match (self.item(&arguments[0], scope)?, special) {
                (Item::Node(node), Special::FieldName) => Value::text(node.name()),
                (Item::Node(node), Special::FieldNamespace) => Value::text(node.namespace()),
                (Item::Node(node), _) => Value::Integer(node.field_type().code()),
                (Item::Root, Special::FieldName) => Value::text(b"Root"),
                (Item::Root, Special::FieldNamespace) => Value::text(b""),
                (Item::Root, _) => {
                    Value::Integer(trommel_message::internal::FieldType::Name.code())
                }
                _ => Value::Null,
            }),
        }
    }

    fn equals(
        &self,
        value: &Value<'_>,
        other: &'v ExprNode,
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<bool> {
        compare(Rules::Casting, Comparison::Equal, value, &self.value(other, scope)?, &self.env)
            .map(Truth::is_true)
    }

    #[inline(never)]
    fn case(&self, case: &'v Case, scope: Scoped<'_, 'v>) -> Evaluated<Value<'v>> {
        let operand =
            case.operand.as_ref().map(|operand| self.value(operand, scope)).transpose()?;
        for [test, result] in &case.arms {
            self.env.work(1)?;
            let is_chosen = match &operand {
                Some(operand) => self.equals(operand, test, scope)?,
                None => self.truth(test, scope)?.is_true(),
            };
            if is_chosen {
                return self.value(result, scope);
            }
        }
        case.otherwise.as_ref().map_or(Ok(Value::Null), |otherwise| self.value(otherwise, scope))
    }

    #[inline(never)]
    fn cast(&self, node: &'v Cast, scope: Scoped<'_, 'v>) -> Evaluated<Value<'v>> {
        let [ccsid, encoding, format, default] = &node.clauses;
        let result = if let [only] = node.values.as_slice() {
            let clause = |clause: &'v Option<ExprNode>| {
                clause.as_ref().map(|clause| self.value(clause, scope)).transpose()
            };
            let (value, clauses) =
                (self.value(only, scope)?, [clause(ccsid)?, clause(encoding)?, clause(format)?]);
            if value.is_null() || clauses.iter().flatten().any(Value::is_null) {
                return Ok(Value::Null);
            }
            self.cast_clauses(&clauses)
                .and_then(|clauses| cast(value, node.to, &clauses, &self.env))
        } else {
            // No type is made of more than six.
            let values = node
                .values
                .iter()
                .take(7)
                .map(|value| self.value(value, scope))
                .collect::<Evaluated<Vec<_>>>()?;
            if values.iter().any(Value::is_null) {
                return Ok(Value::Null);
            }
            from_fields(&values, node.to, &self.env)
        };
        match (result, default) {
            (Err(fault), Some(default)) if fault.kind == FaultKind::FailedCast => {
                self.value(default, scope)
            }
            (result, _) => result,
        }
    }

    fn cast_clauses<'c>(
        &self,
        [ccsid, encoding, format]: &'c [Option<Value<'v>>; 3],
    ) -> Evaluated<Clauses<'c>> {
        let integer = |value: &Value<'v>| match cast(
            value.clone(),
            Type::Integer,
            &Clauses::default(),
            &self.env,
        )? {
            Value::Integer(number) if let Ok(number) = i32::try_from(number) => Ok(number),
            _ => Err(Fault::cast("a CCSID or an ENCODING is out of range")),
        };
        let charset = ccsid.as_ref().map(|ccsid| {
            // A message's own CCSID may be 0, which stands for the default.
            let ccsid = Some(integer(ccsid)?)
                .filter(|&ccsid| ccsid != 0)
                .unwrap_or(self.env.default_ccsid());
            Charset::of(ccsid, encoding.as_ref().map_or(Ok(0), integer)?)
                .ok_or_else(|| Fault::cast("the CCSID is not supported"))
        });
        let format = format.as_ref().map(|format| {
            self.env.work(8 + format.size() as u64)?;
            format
                .as_text()
                .and_then(|text| str::from_utf8(text).ok())
                .ok_or_else(|| Fault::wrong_type("a FORMAT must be CHARACTER"))
        });
        Ok(Clauses { charset: charset.transpose()?, format: format.transpose()? })
    }
}
