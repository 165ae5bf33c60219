//! The queues that a consumer may name: `control_destinations`.

use trommel_message::internal::Escaped;
use trommel_selector::internal::{Token, Wildcard};

use crate::settings::{EXCHANGE_PREFIX, Settings};

const USER: &str = "{user}";
const WILDCARDS: [char; 2] = ['*', '?'];

/// When a subscription is judged.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    Request,
    /// It has been granted, perhaps by a release whose wildcards matched every character. That must
    /// not end it.
    Restoring,
}

pub(crate) fn check_pattern(pattern: &str) -> Result<(), String> {
    let touches = |(at, _): (usize, &str)| {
        pattern[..at].ends_with(WILDCARDS) || pattern[at + USER.len()..].starts_with(WILDCARDS)
    };
    match pattern.match_indices(USER).any(touches) {
        true => Err(format!(
            "`control_destinations`: `{}` lets one user name another's queues; put a separator \
             between {USER} and the wildcard",
            Escaped(pattern)
        )),
        false => Ok(()),
    }
}

/// The error says what is allowed.
pub(crate) fn check_destination(
    settings: &Settings,
    user: &str,
    destination: &str,
    occasion: Occasion,
) -> Result<(), String> {
    let patterns = &settings.control_destinations;
    let allows = |pattern: &String| {
        fits(pattern, user, destination)
            && (occasion == Occasion::Restoring || keeps_to_user(pattern, user, destination))
    };
    if !settings.is_own_queue(destination) && patterns.iter().any(allows) {
        return Ok(());
    }
    let allowed: Vec<_> = patterns.iter().map(|it| it.replace(USER, user)).collect();
    Err(format!(
        "the destination must fit `{}` (`control_destinations`), and not be the relay's own; a \
         wildcard does not match the separator beside the user's name",
        Escaped(&allowed.join("` or `"))
    ))
}

fn fits(pattern: &str, user: &str, destination: &str) -> bool {
    let mut tokens = Vec::new();
    for (number, piece) in pattern.split(USER).enumerate() {
        tokens.extend(user.chars().filter(|_| number > 0).map(Token::Char));
        tokens.extend(piece.chars().map(Token::of_glob));
    }
    let names_exchange = |text: &str| text.starts_with(EXCHANGE_PREFIX);
    names_exchange(pattern) == names_exchange(destination)
        && !destination.contains('\0')
        && Wildcard::new(tokens).matches(destination.as_bytes())
}

/// Whether no wildcard has matched a separator that stands between it and the user's name. Else
/// `app.{user}.*` would give `a` the queues of `a.b`.
fn keeps_to_user(pattern: &str, user: &str, destination: &str) -> bool {
    let written = pattern.replace(USER, user);
    let is_kept = |separator: char| {
        written.matches(separator).count() == destination.matches(separator).count()
    };
    pattern.match_indices(USER).all(|(at, _)| {
        let (before, after) = (&pattern[..at], &pattern[at + USER.len()..]);
        let left = before.chars().next_back().filter(|_| before.contains(WILDCARDS));
        let right = after.chars().next().filter(|_| after.contains(WILDCARDS));
        left.into_iter().chain(right).all(is_kept)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    #[test]
    fn a_user_is_taken_literally_and_only_an_exchange_pattern_allows_an_exchange() {
        assert!(
            fits("app.{user}.*", "al*", "app.al*.in")
                && !fits("app.{user}.*", "al*", "app.alice.in")
        );
        assert!(fits("{user}-{user}", "{user}", "{user}-{user}") && !fits("{user}", "?", "a"));
        assert!(!fits("*", "u", "exchange:x") && !fits("{user}.*", "exchange:", "exchange:.x"));
        assert!(fits("{user}-{user}?", "{user}", "{user}-{user}1"));
        assert!(!fits("{user}*", "exchange:", "exchange:x"));
        assert!(fits("exchange:out/{user}.*", "u", "exchange:out/u.a") && !fits("*", "u", "a\0"));
    }

    #[test]
    fn a_wildcard_needs_a_separator() {
        assert!(["app.{user}*", "?{user}"].iter().all(|pattern| check_pattern(pattern).is_err()));
        assert_eq!(
            ["app.{user}.*", "APP.*", "{user}"].map(check_pattern),
            [Ok(()), Ok(()), Ok(())]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_two_users_may_name_one_queue(
            pattern in select(&["app.{user}.*", "{user}-*", "*.{user}", "q?.{user}.in"][..]),
            (user, more, filler) in ("[ab]{1,2}", "[ab.-]{1,3}", "[ab]"),
        ) {
            for other in [format!("{user}{more}"), format!("{more}{user}")] {
                let queue = pattern.replace(WILDCARDS, &filler).replace(USER, &other);
                let allows = |user| fits(pattern, user, &queue) && keeps_to_user(pattern, user, &queue);
                prop_assert!(allows(&other) && !allows(&user), "{queue}");
            }
        }
    }
}
