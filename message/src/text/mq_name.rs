//! The names that IBM MQ can open.

/// For a queue or a queue manager. The error continues a sentence that began with the name.
pub fn check_mq_name(name: &str) -> Result<(), String> {
    const RULE: &str = "IBM MQ's names have 1 to 48 of A-Z a-z 0-9 . / _ %";
    let is_allowed = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '.' | '/' | '_' | '%');
    match name.chars().find(|c| !is_allowed(c)) {
        Some(other) => Err(format!("has {other:?}, but {RULE}")),
        None if (1..=48).contains(&name.len()) => Ok(()),
        None => Err(format!("has {} characters, but {RULE}", name.len())),
    }
}
