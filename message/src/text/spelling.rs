//! Hints for a misspelt name.

use super::Escaped;

/// The candidate that `word` is most likely a slip for.
pub fn closest<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    const LONGEST: usize = 64;
    if word.len() > LONGEST {
        return None;
    }
    let folded = word.to_lowercase();
    let length = word.chars().count();
    let tolerance = (length / 3).clamp(usize::from(word.len() > 2), 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len() <= LONGEST)
        .filter(|candidate| candidate.as_ref().chars().count().abs_diff(length) <= tolerance)
        .map(|candidate| {
            (strsim::osa_distance(&folded, &candidate.as_ref().to_lowercase()), candidate)
        })
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Whether one character is added, dropped, changed or swapped with the next.
pub fn is_one_slip_from(word: &str, other: &str) -> bool {
    word.len().abs_diff(other.len()) <= 4 && strsim::osa_distance(word, other) == 1
}

/// "; did you mean `x`?", or nothing.
pub fn did_you_mean<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> String {
    closest(word, candidates)
        .map_or_else(String::new, |near| format!("; did you mean `{}`?", Escaped(near.as_ref())))
}
