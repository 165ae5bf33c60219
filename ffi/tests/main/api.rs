//! What `trommel.h` declares, for the tests that follow it mechanically.

use crate::support::read;

#[derive(Default)]
pub struct Api {
    pub constants: Vec<String>,
    /// Each `typedef` that is not a struct's, whole.
    pub typedefs: Vec<String>,
    pub structs: Vec<Struct>,
    pub functions: Vec<Function>,
}

pub struct Struct {
    pub name: String,
    pub fields: Vec<Variable>,
}

pub struct Function {
    pub comment: String,
    /// Its name and what it returns.
    pub head: Variable,
    pub parameters: Vec<Variable>,
}

pub struct Variable {
    /// Such as `const trommel_set *`.
    pub kind: String,
    pub name: String,
}

impl Variable {
    fn parse(text: &str) -> Option<Variable> {
        let text = text.split('[').next()?.trim();
        let (kind, name) = text.split_at(text.rfind([' ', '*'])? + 1);
        Some(Variable { kind: kind.trim().to_owned(), name: name.to_owned() })
    }

    /// The type without `const` and stars.
    pub fn base(&self) -> &str {
        self.kind.trim_start_matches("const ").split(' ').next().unwrap()
    }
}

impl Api {
    pub fn read() -> Api {
        let header = read("include/trommel.h");
        let generated = header.strip_prefix(read("ffi/src/header_top.h").as_str()).unwrap();
        let generated = generated.split(read("ffi/src/header_bottom.h").as_str()).next().unwrap();
        let mut api = Api::default();
        for item in generated.split("\n\n") {
            let (comment, code): (Vec<_>, Vec<_>) =
                item.lines().map(str::trim).partition(|line| line.starts_with("//"));
            let words = comment.iter().flat_map(|line| line.split_whitespace().skip(1));
            api.add(words.collect::<Vec<_>>().join(" "), code.join(" ").trim());
        }
        assert!(!api.constants.is_empty() && !api.structs.is_empty() && !api.functions.is_empty());
        api
    }

    fn add(&mut self, comment: String, code: &str) {
        if let Some(definition) = code.strip_prefix("#define ") {
            self.constants.push(definition.split(' ').next().unwrap().to_owned());
        } else if let Some(definition) = code.strip_prefix("typedef ") {
            if let Some((body, name)) =
                definition.strip_prefix("struct {").and_then(|rest| rest.split_once("} "))
            {
                let fields = body.split(';').filter_map(Variable::parse).collect();
                self.structs.push(Struct { name: name.trim_end_matches(';').to_owned(), fields });
            } else if !definition.starts_with("struct ") {
                self.typedefs.push(code.to_owned());
            }
        } else if let Some((head, rest)) =
            code.strip_suffix(");").and_then(|all| all.split_once('('))
        {
            let parameters = rest.split(',').filter_map(Variable::parse).collect();
            self.functions.push(Function {
                comment,
                head: Variable::parse(head).unwrap(),
                parameters,
            });
        }
    }

    /// Whether this is a struct that starts with its size.
    pub fn is_sized(&self, name: &str) -> bool {
        self.structs.iter().any(|one| one.name == name && one.fields[0].name == "size")
    }

    pub fn is_enum(&self, name: &str) -> bool {
        self.typedefs.contains(&format!("typedef uint32_t {name};"))
    }
}
