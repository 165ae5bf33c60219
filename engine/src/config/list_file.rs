//! The entries of a list's file, which has one a line or is a table.

use csv::{Position, ReaderBuilder, StringRecord};
use trommel_message::FileError;
use trommel_message::internal::{Quoted, did_you_mean, line_and_column};
use trommel_selector::ListBuilder;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// Titles and notes may stand above a table's header.
const MOST_TITLE_ROWS: usize = 30;

/// Without what editors, spreadsheets and joining files leave around it.
fn trimmed(cell: &str) -> &str {
    cell.trim_matches(|c: char| {
        c.is_whitespace() || matches!(c, '\u{FEFF}' | '\u{200B}' | '\u{1A}')
    })
}

/// `="007"` is how exports keep a spreadsheet from dropping zeros.
fn unquoted(cell: &str) -> Option<String> {
    let inside = cell.strip_prefix('=').unwrap_or(cell).strip_prefix('"')?.strip_suffix('"')?;
    Some(inside.replace("\"\"", "\""))
}

/// As in `1.23457E+15`.
fn is_rounded(entry: &str) -> bool {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    matches!(entry.as_bytes(), [b'1'..=b'9', b'.' | b',' | b'E', ..])
        && entry[1..].trim_start_matches(['.', ',']).split_once("E+").is_some_and(
            |(fraction, power)| is_digits(fraction) && is_digits(power) && power.len() == 2,
        )
}

fn add(list: &mut ListBuilder, cell: &str) -> Result<(), String> {
    let (cell, inside) = (trimmed(cell), unquoted(trimmed(cell)));
    match inside.as_deref().map_or(cell, trimmed) {
        "" => Ok(()),
        entry if is_rounded(entry) => {
            Err("a spreadsheet has rounded the entry; save its column as text".into())
        }
        entry if entry.contains(char::is_control) => {
            Err("the entry holds a tab, a line end or another control character".into())
        }
        entry => list.add(entry).map_err(|cause| cause.to_string()),
    }
}

/// With `is_table`, a line that has several values is refused.
pub(super) fn add_lines(
    list: &mut ListBuilder,
    text: &str,
    is_table: bool,
) -> Result<(), FileError> {
    let lines = text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'));
    for (line, number) in lines.map(trimmed).zip(1..) {
        let line = if is_table { line.trim_end_matches([',', ';']) } else { line };
        let is_divided = || line.split('"').step_by(2).any(|it| it.contains([',', ';', '|']));
        if line == "#" || line.starts_with("# ") {
            continue;
        } else if is_table && is_divided() {
            return Err(FileError::new(
                number,
                "the file has several columns; name one as `column`",
            ));
        }
        add(list, line).map_err(|cause| FileError::new(number, cause))?;
    }
    Ok(())
}

fn rows(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes())
}

fn is_named(cell: &str, name: &str) -> bool {
    trimmed(cell).trim_matches('"').to_lowercase() == trimmed(name).to_lowercase()
}

/// How many values a row has, without the empty ones at its end.
fn width(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| trimmed(cell).is_empty()).count()
}

/// The separator, and the number and the names of the header row.
fn find_header(text: &str, column: &str) -> Result<(u8, usize, StringRecord), FileError> {
    let first_rows = |separator: u8| {
        let first = rows(text, separator).into_records().flatten().take(MOST_TITLE_ROWS);
        first.enumerate().map(move |(number, row)| (separator, number, row))
    };
    let all: Vec<_> = SEPARATORS.into_iter().flat_map(first_rows).collect();
    let headers = all.iter().filter(|(.., row)| row.iter().any(|cell| is_named(cell, column)));
    // A title may be the column's name too, and is narrower.
    headers.min_by_key(|(_, number, row)| (usize::MAX - row.len(), *number)).cloned().ok_or_else(
        || {
            // The first row may be no header at all, so only what is close to the name is shown.
            let names = all.iter().filter(|it| it.1 == 0).flat_map(|it| it.2.iter().map(trimmed));
            let hint = did_you_mean(column, names);
            FileError::new(1, format!("no header row has the column {}{hint}", Quoted(column)))
        },
    )
}

pub(super) fn add_column(
    list: &mut ListBuilder,
    text: &str,
    column: &str,
) -> Result<(), FileError> {
    let (separator, header_row, header) = find_header(text, column)?;
    // One column shows no separator, and its commas are then part of the entries.
    let separator = if header.len() == 1 { 0 } else { separator };
    let (mut reader, mut row) = (rows(text, separator), StringRecord::new());
    let mut places = header.iter().enumerate().filter(|(_, cell)| is_named(cell, column));
    let (place, is_twice) = (places.next().map_or(0, |(at, _)| at), places.next().is_some());
    for number in 0.. {
        if !reader.read_record(&mut row).map_err(|cause| FileError::new(1, cause))? {
            break;
        }
        let (start, end) = (row.position().map_or(0, Position::byte), reader.position().byte());
        let written = text.as_bytes()[start as usize..end as usize].trim_ascii_start();
        let cell = row.get(place).unwrap_or_default();
        let is_open = || written.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
        let added = match number {
            _ if number == header_row && is_twice => Err("two columns have this name".into()),
            _ if number <= header_row || row == header => Ok(()),
            _ if row.as_slice().contains(['\n', '\r']) && is_open() => {
                Err("a quote is not closed".into())
            }
            _ if row.len() > header.len() && width(&row) > header.len() => {
                Err("the row has more values than the header; is a separator not quoted?".into())
            }
            _ => add(list, cell),
        };
        let line = || line_and_column(text.as_bytes(), end as usize - written.len()).0;
        added.map_err(|cause| FileError::new(line(), cause))?;
    }
    Ok(())
}
