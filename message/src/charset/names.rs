//! The names that XML, MIME, Java and DFDL give to character sets.

use super::Charset;

/// The first name of a CCSID is its usual one.
const NAMES: [(&str, i32); 21] = [
    ("UTF-8", 1208),
    ("UTF-16", 1200),
    ("UTF-16BE", 1201),
    ("UTF-16LE", 1202),
    ("US-ASCII", 367),
    ("ASCII", 367),
    ("ISO-8859-1", 819),
    ("latin1", 819),
    ("ISO-8859-2", 912),
    ("latin2", 912),
    ("ISO-8859-5", 915),
    ("ISO-8859-15", 923),
    ("latin9", 923),
    ("Shift_JIS", 943),
    ("windows-31j", 943),
    ("GBK", 1386),
    ("GB2312", 1386),
    ("GB18030", 5488),
    ("Big5", 950),
    ("EUC-KR", 1363),
    ("ebcdic-cp-us", 37),
];

/// Before a CCSID.
const PREFIXES: [&str; 3] = ["ibm", "cp", "windows"];

fn plain(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace(['-', '_'], "")
}

impl Charset {
    /// Case, hyphens and underscores do not count. `None` for a set that cannot be read.
    pub fn ccsid_named(name: &str) -> Option<i32> {
        let name = plain(name);
        let listed = NAMES.iter().find(|(known, _)| plain(known) == name).map(|(_, ccsid)| *ccsid);
        let numbered = || PREFIXES.iter().find_map(|it| name.strip_prefix(it)?.parse().ok());
        listed.or_else(numbered).filter(|&ccsid| Charset::of(ccsid, 0).is_some())
    }

    /// As JMS shows it, which has IBM's numbers for all but the commonest.
    pub fn java_name(ccsid: i32) -> String {
        let ccsid = if matches!(ccsid, 13488 | 17584) { 1200 } else { ccsid };
        match (ccsid, NAMES.iter().find(|(_, known)| *known == ccsid)) {
            (367 | 819 | 912 | 923 | 1200 | 1208, Some((name, _))) => (*name).into(),
            (1250..=1258, _) => format!("windows-{ccsid}"),
            (1140..=1149, _) => format!("IBM0{ccsid}"),
            _ => format!("IBM{ccsid:03}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_leads_back_to_its_set() {
        let numbered = [("cp1252", 1252), ("IBM-037", 37), ("IBM01140", 1140), ("utf8", 1208)];
        for (name, ccsid) in NAMES.into_iter().chain(numbered) {
            assert_eq!(Charset::ccsid_named(name), Some(ccsid));
            assert_eq!(Charset::ccsid_named(&Charset::java_name(ccsid)), Some(ccsid));
        }
        assert_eq!(Charset::ccsid_named("cp99999"), None);
    }
}
