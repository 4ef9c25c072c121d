//! The types of a program: the numbers, structs of random shape, and functions with random signatures over both.

use std::fmt;

use fastrand::Rng;

const STRUCT_COUNT: usize = 8;
const FUNCTIONS_PER_TYPE: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Integer { name: &'static str, size: u32, signed: bool },
    Float(&'static str),
    Struct(usize),
}

const fn integer(name: &'static str, size: u32, signed: bool) -> Type {
    Type::Integer { name, size, signed }
}

pub const INT: Type = integer("int", 4, true);
pub const NUMBERS: [Type; 12] = [
    integer("sbyte", 1, true),
    integer("byte", 1, false),
    integer("short", 2, true),
    integer("ushort", 2, false),
    INT,
    integer("uint", 4, false),
    integer("long", 8, true),
    integer("ulong", 8, false),
    integer("nint", 8, true),
    integer("nuint", 8, false),
    Type::Float("float"),
    Type::Float("double"),
];

impl Type {
    pub fn integer_size(self) -> Option<u32> {
        if let Type::Integer { size, .. } = self { Some(size) } else { None }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Integer { name, .. } | Type::Float(name) => f.write_str(name),
            Type::Struct(number) => write!(f, "S{number}"),
        }
    }
}

pub fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

/// A field of a struct, or of a struct within it.
#[derive(Clone)]
pub struct Member {
    /// Such as `.f1.f0`.
    pub path: String,
    pub ty: Type,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub result: Type,
    /// Each with `""`, `"ref "` or `"in "`.
    pub params: Vec<(&'static str, Type)>,
}

/// What the methods of one program share.
#[derive(Default)]
pub struct Library {
    /// Of each struct.
    pub members: Vec<Vec<Member>>,
    pub functions: Vec<Function>,
    /// The element types as which other arrays are viewed. The compiler stops telling such elements from any others in
    /// the whole program, so most types are left out.
    pub viewed: Vec<Type>,
    /// Members of the class `Program`.
    pub source: String,
}

impl Library {
    pub fn new(random: &mut Rng) -> Library {
        let size = pick(random, &[1, 2, 4]);
        let viewed = NUMBERS.into_iter().filter(|ty| ty.integer_size() == Some(size)).collect();
        let mut library = Library { viewed, ..Library::default() };
        for ty in NUMBERS {
            let maker = if ty.integer_size().is_some() { "RandomInteger" } else { "RandomFloat" };
            library.source += &format!("static {ty} Make_{ty}(int salt) => ({ty}){maker}(salt);\n");
        }
        for _ in 0..STRUCT_COUNT {
            library.add_struct(random);
        }
        for result in library.types() {
            (0..FUNCTIONS_PER_TYPE).for_each(|_| library.add_function(random, result));
        }
        library
    }

    pub fn types(&self) -> Vec<Type> {
        NUMBERS.into_iter().chain((0..self.members.len()).map(Type::Struct)).collect()
    }

    fn add_struct(&mut self, random: &mut Rng) {
        let ty = Type::Struct(self.members.len());
        let layout = pick(random, &["Sequential", "Sequential", "Sequential, Pack = 1", "Auto", "Explicit"]);
        let (mut fields, mut making, mut mixing) = (String::new(), String::new(), String::new());
        let mut members = Vec::new();
        for number in 0..pick(random, &[1, 2, 2, 3, 3, 4, 5, 9]) {
            let field = if layout == "Explicit" {
                // Only integers overlap: nothing fixes the bits of a NaN.
                fields += &format!("[FieldOffset({})] ", pick(random, &[0, 0, 1, 2, 4, 8, 12]));
                pick(random, &NUMBERS[..10])
            } else if random.u8(..10) == 0 {
                fields += &format!("public string f{number}; ");
                making += &format!("f{number} = new string('x', (int)(RandomInteger(salt) & 7)), ");
                mixing += &format!("Mix(value.f{number}?.Length ?? -1); ");
                continue;
            } else {
                let nested = (0..self.members.len()).filter(|&inner| self.members[inner].len() < 8).map(Type::Struct);
                pick(random, &NUMBERS.into_iter().chain(nested).chain([Type::Float("float")]).collect::<Vec<_>>())
            };
            fields += &format!("public {field} f{number}; ");
            making += &format!("f{number} = Make_{field}(salt * 11 + {number}), ");
            mixing += &format!("Mix(value.f{number}); ");
            members.push(Member { path: format!(".f{number}"), ty: field });
            if let Type::Struct(inner) = field {
                let within = |member: &Member| Member { path: format!(".f{number}{}", member.path), ty: member.ty };
                members.extend(self.members[inner].iter().map(within));
            }
        }
        self.members.push(members);
        self.source += &format!("[StructLayout(LayoutKind.{layout})] struct {ty} {{ {fields}}}\n");
        self.source += "[MethodImpl(MethodImplOptions.NoInlining)] ";
        self.source += &format!("static {ty} Make_{ty}(int salt) => new() {{ {making}}};\n");
        self.source += &format!("static void Mix({ty} value) {{ {mixing}}}\n");
    }

    /// The function overwrites its parameters as it reads them, which shows any that wrongly share their memory.
    fn add_function(&mut self, random: &mut Rng, result: Type) {
        let name = format!("F{}", self.functions.len());
        let count = pick(random, &[1, 2, 2, 3, 4, 9]);
        let mut types: Vec<Type> =
            (0..count).map(|_| if random.u8(..3) == 0 { result } else { pick(random, &self.types()) }).collect();
        let returned = random.usize(..count);
        types[returned] = result;
        let params: Vec<_> = types.into_iter().map(|ty| (pick(random, &["", "", "", "ref ", "in "]), ty)).collect();

        let mut body = String::new();
        for (number, &(passing, ty)) in params.iter().enumerate() {
            body += &format!("Mix(p{number}); ");
            if passing != "in " && number != returned {
                body += &format!("p{number} = Make_{ty}({number}); ");
            }
        }
        let declared = params.iter().enumerate().map(|(number, (passing, ty))| format!("{passing}{ty} p{number}"));
        self.source += &format!(
            "[MethodImpl(MethodImplOptions.{})] static {result} {name}({}) {{ {body}return p{returned}; }}\n",
            pick(random, &["NoInlining", "AggressiveInlining"]),
            declared.collect::<Vec<_>>().join(", ")
        );
        self.functions.push(Function { name, result, params });
    }
}
