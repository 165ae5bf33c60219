//! The grammar of a DTD's parts, as XML gives it. White space counts only where that has it.

use super::names::{is_name, is_name_char};
use super::{Step, malformed};

pub(super) const SPACES: [char; 4] = [' ', '\t', '\n', '\r'];

pub(super) fn invalid<T>() -> Step<T> {
    malformed("its DOCTYPE is invalid")
}

pub(super) fn demand(holds: bool) -> Step {
    if holds { Ok(()) } else { invalid() }
}

pub(super) struct Cursor<'t>(pub &'t str);

impl<'t> Cursor<'t> {
    pub fn skip(&mut self, token: &str) -> bool {
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Step {
        demand(self.skip(token))
    }

    /// Steps over any white space, and says whether there was some.
    pub fn gap(&mut self) -> bool {
        let before = self.0.len();
        self.0 = self.0.trim_start_matches(SPACES);
        self.0.len() < before
    }

    pub fn after_gap(&mut self) -> &mut Self {
        self.gap();
        self
    }

    /// Steps over the white space that must come next.
    pub fn space(&mut self) -> Step<&mut Self> {
        demand(self.gap()).map(|()| self)
    }

    pub fn until(&mut self, end: &str) -> Step<&'t str> {
        let Some((before, after)) = self.0.split_once(end) else { return invalid() };
        self.0 = after;
        Ok(before)
    }

    /// Name characters, in any order.
    pub fn token(&mut self) -> Step<&'t str> {
        let end = self.0.find(|c| !is_name_char(c) && c != ':').unwrap_or(self.0.len());
        let token;
        (token, self.0) = self.0.split_at(end);
        demand(!token.is_empty()).map(|()| token)
    }

    /// That of an element or an attribute.
    pub fn name(&mut self) -> Step<&'t str> {
        let name = self.token()?;
        demand(name.splitn(2, ':').all(is_name)).map(|()| name)
    }

    /// That of an entity, a notation or an instruction, which has no colon.
    pub fn plain_name(&mut self) -> Step<&'t str> {
        let name = self.token()?;
        demand(is_name(name)).map(|()| name)
    }

    pub fn quoted(&mut self) -> Step<&'t str> {
        match ["\"", "'"].into_iter().find(|quote| self.skip(quote)) {
            Some(quote) => self.until(quote),
            None => invalid(),
        }
    }

    /// Steps over a SYSTEM or PUBLIC identifier, if one is next. A notation needs no second literal.
    pub fn external_id(&mut self, is_for_notation: bool) -> Step<bool> {
        if self.skip("PUBLIC") {
            let is_allowed =
                |c: char| c.is_ascii_alphanumeric() || " \r\n-'()+,./:=?;!*#@$_%".contains(c);
            demand(self.space()?.quoted()?.chars().all(is_allowed))?;
            if is_for_notation && self.0.trim_start_matches(SPACES).starts_with('>') {
                return Ok(true);
            }
        } else if !self.skip("SYSTEM") {
            return Ok(false);
        }
        self.space()?.quoted().map(|_| true)
    }

    /// Steps over `a|b)`.
    pub fn choices(&mut self, choice: fn(&mut Self) -> Step<&'t str>) -> Step {
        choice(self.after_gap())?;
        while self.after_gap().skip("|") {
            choice(self.after_gap())?;
        }
        self.expect(")")
    }

    /// Checks the syntax of what an element may hold. Nothing is validated against it.
    pub fn content_model(&mut self) -> Step {
        if self.skip("EMPTY") || self.skip("ANY") {
            return Ok(());
        }
        self.expect("(")?;
        if self.after_gap().skip("#PCDATA") {
            if self.after_gap().skip("|") {
                return self.choices(Cursor::name).and_then(|()| self.expect("*"));
            }
            return self.expect(")").map(|()| _ = self.skip("*"));
        }
        // For each open group, the one connector that it may use.
        let mut connectors = vec![None];
        loop {
            while self.after_gap().skip("(") {
                connectors.push(None);
            }
            self.name()?;
            let connector = loop {
                self.0 = self.0.strip_prefix(['?', '*', '+']).unwrap_or(self.0);
                if connectors.is_empty() {
                    return Ok(());
                }
                if !self.after_gap().skip(")") {
                    break connectors.last_mut().expect("a group is open");
                }
                connectors.pop();
            };
            let is_sequence = self.skip(",");
            demand(
                (is_sequence || self.skip("|"))
                    && *connector.get_or_insert(is_sequence) == is_sequence,
            )?;
        }
    }

    /// From after `<?`.
    pub fn instruction(&mut self) -> Step {
        demand(!self.plain_name()?.eq_ignore_ascii_case("xml"))?;
        if self.skip("?>") { Ok(()) } else { self.space()?.until("?>").map(drop) }
    }
}
