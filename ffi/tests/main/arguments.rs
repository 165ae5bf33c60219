//! Calls every function of the header with each of its arguments wrong in turn: a NULL pointer, a
//! text without data, a struct with a wrong size, an unknown constant.
//!
//! A pointer is taken to be optional where the comment says "`name` may be NULL". The good
//! arguments come from `tests/c/fixtures.h`, which needs a line for each new kind of handle.

use crate::api::{Api, Function, Variable};
use crate::support::{read, run_generated};

/// C code for one good argument.
#[derive(Default)]
struct Argument {
    before: String,
    value: String,
    after: String,
}

fn good(api: &Api, fixtures: &str, parameter: &Variable) -> Argument {
    let (name, base) = (&parameter.name, parameter.base());
    let value = |value: String| Argument { value, ..Argument::default() };
    let local = |kind: &str, start: &str| Argument {
        before: format!("{kind} {name} = {start};"),
        ..value(format!("&{name}"))
    };
    let fixture = [name, base].map(|key| format!("GOOD_{key}"));
    let fixture = fixture.into_iter().find(|one| fixtures.contains(&format!("#define {one} ")));
    match parameter.kind.strip_suffix("**") {
        Some(_) if name == "error" => Argument {
            after: "trommel_error_free(error); error = NULL;".to_owned(),
            ..value("&error".to_owned())
        },
        Some(pointee) if pointee.starts_with("const ") => local(&format!("{pointee}*"), "NULL"),
        Some(pointee) => {
            let owner = if base == "char" { "trommel_string" } else { base };
            Argument {
                after: format!("{owner}_free({name});"),
                ..local(&format!("{pointee}*"), "NULL")
            }
        }
        None if api.is_sized(base) => local(base, &format!("TROMMEL_INIT({base})")),
        None if base == "trommel_text" && parameter.kind != base => {
            local(base, "trommel_str(\"a\")")
        }
        None if parameter.kind.ends_with('*')
            && (base.ends_with("_t") || api.is_enum(base) || base == "trommel_reason") =>
        {
            local(base, "1")
        }
        None => value(fixture.unwrap_or(if api.is_enum(base) { "0" } else { "1" }.to_owned())),
    }
}

fn may_be_null(function: &Function, name: &str) -> bool {
    let allows = |sentence: &str| {
        sentence.split_once("may be NULL").is_some_and(|(names, condition)| {
            names.contains(&format!("`{name}`")) && !condition.starts_with(" if ")
        })
    };
    name == "error" || function.comment.split(". ").any(allows)
}

/// Each way to spoil a parameter: a statement, the value to pass, and whether it must be refused.
fn spoiled(api: &Api, function: &Function, parameter: &Variable) -> Vec<(String, String, bool)> {
    let name = &parameter.name;
    let pass = |value: &str, refused| (String::new(), value.to_owned(), refused);
    let mut ways = Vec::new();
    if parameter.kind.ends_with('*') || parameter.kind.ends_with("_callback") {
        ways.push(pass("NULL", !may_be_null(function, name)));
    }
    if parameter.kind == "trommel_text" {
        ways.push(pass("trommel_strn(NULL, 1)", true));
        ways.push(pass("trommel_strn(\"a\", (size_t)-1)", true));
    }
    if api.is_enum(&parameter.kind) {
        ways.push(pass("0x7fffffff", true));
    }
    if api.is_sized(parameter.base()) {
        let sizes = ["0", "8", &format!("sizeof {name} - 1"), "(size_t)-8"];
        ways.extend(sizes.map(|size| (format!("{name}.size = {size};"), format!("&{name}"), true)));
    }
    ways
}

fn case(
    api: &Api,
    function: &Function,
    at: usize,
    way: (String, String, bool),
    fixtures: &str,
) -> String {
    let (spoil, bad_value, must_be_refused) = way;
    let mut arguments: Vec<_> =
        function.parameters.iter().map(|one| good(api, fixtures, one)).collect();
    if spoil.is_empty() {
        arguments[at] = Argument::default();
    }
    arguments[at].value = bad_value;
    let all = |part: fn(&Argument) -> &str, between| {
        arguments.iter().map(part).collect::<Vec<_>>().join(between)
    };
    let call = format!("{}({})", function.head.name, all(|one| &one.value, ", "));
    let name = &function.parameters[at].name;
    let has_error = name != "error" && function.parameters.last().unwrap().name == "error";
    let check = match function.head.kind.as_str() {
        "void" => format!("{call};"),
        "trommel_status" if has_error && must_be_refused => {
            format!("REFUSED({call}, \"`{name}`\");")
        }
        "trommel_status" if has_error => format!("ALLOWED({call}, \"`{name}`\");"),
        _ if function.comment.contains("For NULL") => format!("CHECK({call} != 0);"),
        "const char *" if at == 0 && !function.comment.contains("It is NULL") => {
            format!("CHECK(*{call} == 0);")
        }
        _ if at == 0 => format!("CHECK({call} == 0);"),
        "trommel_status" => format!("CHECK({call} != TROMMEL_INTERNAL_ERROR);"),
        _ => format!("(void){call};"),
    };
    let (before, after) = (all(|one| &one.before, " "), all(|one| &one.after, " "));
    format!("{{ set_up(); {before} {spoil} {check} {after} tear_down(); }}\n")
}

#[test]
fn every_function_survives_every_bad_argument() {
    let (api, fixtures) = (Api::read(), read("ffi/tests/c/fixtures.h"));
    let mut cases = Vec::new();
    for function in &api.functions {
        for (at, parameter) in function.parameters.iter().enumerate() {
            let ways = spoiled(&api, function, parameter);
            cases.extend(ways.into_iter().map(|way| case(&api, function, at, way, &fixtures)));
        }
    }
    let main = format!("int main(void) {{\n{}printf(\"%d\", cases);\n}}", cases.concat());
    assert!(cases.len() > api.functions.len());
    assert_eq!(run_generated(&format!("#include \"fixtures.h\"\n{main}")), cases.len().to_string());
}
