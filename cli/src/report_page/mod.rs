//! A report as one page that needs no other file.

const PAGE: &str = include_str!("page.html");
const SCRIPT: &str = concat!(include_str!("page.js"), include_str!("flow.js"));

/// The page's script puts all texts in place as text.
pub fn page(data: &str) -> String {
    // In JSON, `<` stands only in strings. Without it nothing can end the script element.
    PAGE.replacen("{script}", SCRIPT, 1).replacen("{data}", &data.replace('<', "\\u003c"), 1)
}
