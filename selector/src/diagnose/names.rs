//! Warnings about names that mean something in IBM's products, and something else in a filter.

use trommel_message::internal::closest;

use super::lint::{Linter, byte_field};
use crate::Dialect;
use crate::expr::{Cast, Expr, ExprNode, Span};
use crate::jms::{JMS_NAMES, JmsName, padded_id};
use crate::path::{Start, TYPE_NAMES};
use crate::syntax::esql::FLOW_TREES;
use crate::syntax::mq_constants::{constant_names, looks_like_constant, mq_constant};
use crate::value::{StringKind, Type, Value};

const FLOW_VALUES: [&str; 12] = [
    "BrokerName",
    "ExecutionGroupLabel",
    "ExecutionGroupName",
    "MessageFlowLabel",
    "NodeLabel",
    "QueueManagerName",
    "SQLCODE",
    "SQLERRORTEXT",
    "SQLNATIVEERROR",
    "SQLSTATE",
    "UUIDASBLOB",
    "UUIDASCHAR",
];

const FLOW_HINT: &str = "have the sender put the value in a property or in the body";

impl Linter<'_> {
    pub(super) fn property(&mut self, name: &str, span: Span) {
        // With `usr.` before it, its author has said that it is a property.
        if self.selector.text()[span.range()].starts_with("usr.") {
            return;
        }
        let mut warn = |code, cause: String, hint: &str| {
            self.warn(code, span, &format!("{cause}, so this is read as a message property"), hint);
        };
        let is_like_jms = name.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("JMS"));
        let is_alike = |known: &&str| is_like_jms || known.starts_with("MQ");
        let known = JMS_NAMES.iter().map(|known| known.name).filter(is_alike);
        if (is_like_jms || name.starts_with("MQ"))
            && let Some(near) = closest(name, known)
        {
            let text = format!("`{name}` is no JMS field, so it is read as a message property");
            return self.warn("unknown-jms-name", span, &text, &format!("did you mean {near}?"));
        }
        let (first, is_dotted) =
            name.split_once('.').map_or((name, false), |(first, _)| (first, true));
        let tree = first.strip_prefix("Input").or(first.strip_prefix("Output"));
        let meant = match (tree, first) {
            (Some("Root"), _) => Some("Root".to_owned()),
            (Some("Body"), _) => Some("Body".to_owned()),
            _ if !is_dotted || TYPE_NAMES.iter().any(|known| known.name == name) => None,
            (_, "root" | "ROOT") => Some("Root".to_owned()),
            (_, "body" | "BODY") => Some("Body".to_owned()),
            (_, "InputProperties" | "Properties") => Some("Root.Properties".to_owned()),
            (_, "XMLNSC" | "JSON" | "MQMD" | "MQRFH2" | "DFDL" | "BLOB") => {
                Some(format!("Root.{first}"))
            }
            _ => None,
        };
        if let Some(meant) = meant {
            warn(
                "input-root",
                format!("`{first}` starts no path in a filter"),
                &format!("write {meant}"),
            );
        } else if (is_dotted || tree.is_some()) && FLOW_TREES.contains(&tree.unwrap_or(first)) {
            warn("flow-name", format!("`{first}` exists only in a message flow"), FLOW_HINT);
        } else if FLOW_VALUES.contains(&name) {
            // A sender may well call a property `BrokerName`.
            let text = format!(
                "`{name}` exists only in a message flow, so this is read as a message property"
            );
            self.suspect("flow-name", span, &text, FLOW_HINT);
        } else if let Some((cause, hint)) = self.why_no_constant(name) {
            self.warn(
                "mq-constant",
                span,
                &format!("{cause}, so this is read as a message property"),
                &hint,
            );
        }
    }

    fn why_no_constant(&self, name: &str) -> Option<(String, String)> {
        let type_code = TYPE_NAMES.iter().find(|known| known.name == name).and_then(|it| it.code);
        match mq_constant(name).or(type_code.map(Value::Integer)) {
            Some(value) if self.selector.dialect() == Dialect::Sql92 => {
                let hint = format!("write {value}, or choose the dialect ESQL");
                Some((format!("SQL92 has no constant `{name}`"), hint))
            }
            Some(_) => None,
            None if looks_like_constant(name) => {
                let near = closest(name, constant_names());
                let hint =
                    near.map_or("write its value".into(), |near| format!("did you mean {near}?"));
                Some((format!("there is no constant `{name}` here"), hint))
            }
            None if name.starts_with("XML.") || name == "MQRFH2.Field" => {
                let hint = "compare FIELDTYPE with XMLNSC.Folder, XMLNSC.Field or XMLNSC.Attribute";
                Some((format!("`{name}` has no value here"), hint.into()))
            }
            None => None,
        }
    }

    /// Why a JMS field is never equal to this text.
    pub(super) fn jms_text(
        &mut self,
        jms: &JmsName,
        text: &[u8],
        literal: &ExprNode,
    ) -> Option<&'static str> {
        match jms.name {
            "JMSDeliveryMode"
                if !matches!(text.trim_ascii_end(), b"PERSISTENT" | b"NON_PERSISTENT") =>
            {
                Some("it is 'PERSISTENT' or 'NON_PERSISTENT'")
            }
            "JMSMessageID" if padded_id(text).is_none() => {
                Some("it is `ID:` and 48 hexadecimal digits")
            }
            "JMSMessageID" if literal.span.range().len() < "'ID:'".len() + 48 => {
                let text = "this id is padded with zeros, but a queue manager's ids fill 48 digits";
                self.warn(
                    "short-id",
                    literal.span,
                    text,
                    "give all 48; for a prefix, use LIKE and lower case",
                );
                None
            }
            _ => None,
        }
    }

    pub(super) fn id_pattern(&mut self, value: &ExprNode, pattern: &ExprNode) {
        let digits =
            pattern.literal().and_then(Value::as_text).and_then(|it| it.strip_prefix(b"ID:"));
        if matches!(value.expr, Expr::Jms(jms) if jms.as_bytes().is_some())
            && digits.is_some_and(|digits| digits.iter().any(|digit| (b'A'..=b'F').contains(digit)))
        {
            let text = "LIKE compares text, and an id's digits are in lower case";
            self.warn("never-true", pattern.span, text, "write them in lower case");
        }
    }

    pub(super) fn cast(&mut self, cast: &Cast, span: Span) {
        let mut value = cast.values.first();
        while let Some(Expr::Call(function, arguments)) = value.map(|node| &node.expr)
            && ["SUBSTRING", "LEFT", "RIGHT"].contains(&function.name)
        {
            value = arguments.first().and_then(Option::as_ref);
        }
        let is_blob = matches!(value.map(|node| &node.expr), Some(Expr::Path(path))
            if byte_field(path).is_some()
                || path.last_name() == Some("BLOB")
                    && !matches!(path.start, Start::Alias { .. })
                    && path.steps[0].name.fixed() == Some("BLOB"));
        if is_blob && cast.to == Type::String(StringKind::Character) && cast.clauses[0].is_none() {
            let text = "without CCSID, this cast gives the bytes in hexadecimal, as X'4844'";
            self.warn(
                "blob-cast",
                span,
                text,
                "add CCSID 1208, or CCSID Root.Properties.CodedCharSetId",
            );
        }
    }
}
