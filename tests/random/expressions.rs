//! Random values, places and conditions. `depth` is how many more levels they may have.
//!
//! What may throw is kept rare, so that most methods run to their end. The bits of a NaN are never looked at.

use crate::method::Generator;
use crate::tree::{Node, Sort};
use crate::types::{INT, Member, Type};

const FLOATS: [&str; 12] =
    ["0.0", "-0.0", "1.0", "-1.0", "0.1", "2.5", "1e-40", "3e9", "-2147483649.0", "1e19", "1.0 / 0", "double.NaN"];
const FLOAT_FUNCTIONS: [&str; 9] = [
    "Abs(@)",
    "Sqrt(@)",
    "Floor(@)",
    "Ceiling(@)",
    "Round(@)",
    "Truncate(@)",
    "Min(@, @)",
    "Max(@, @)",
    "FusedMultiplyAdd(@, @, @)",
];
const INTEGER_FUNCTIONS: [&str; 7] = [
    "PopCount(@)",
    "LeadingZeroCount(@)",
    "TrailingZeroCount(@)",
    "RotateLeft(@, 3)",
    "RotateRight(@, 37)",
    "Min(@, @)",
    "Max(@, @)",
];
/// Indexes that follow the counter `#`.
const COUNTER_FORMS: [&str; 11] =
    ["#", "#", "#", "#", "#", "(# + 1)", "(# - 1)", "(Length - 1 - #)", "(# * 2)", "(# >> 1)", "(# % Length)"];
const COUNTERS_WITH_EFFECTS: [&str; 4] =
    ["(Last = #)", "((Last = #) % Length)", "(Store<int>.Shared = #)", "(x_int = #)"];
/// Each takes a value and a reference. `$` is their type.
const DISPATCHES: [&str; 8] = [
    "h_$.Interface.Apply(@, ref @)",
    "h_$.Interface.Twice(@, ref @)",
    "h_$.Class.Apply(@, ref @)",
    "h_$.Class.Generic<$>(@, ref @)",
    "h_$.Delegate(@, ref @)",
    "(h_$.Interface as Plain<$> ?? new Swapping<$>()).Apply(@, ref @)",
    "Constrained(ref h_$.Struct, @, ref @)",
    "((IOperation<$>)h_$.Struct).Apply(@, ref @)",
];

impl Generator<'_> {
    pub fn value(&mut self, ty: Type, depth: u32) -> Node {
        let node = |text: &str, children: Vec<Node>| Node::new(Sort::Value(ty), text, children);
        let Some(depth) = depth.checked_sub(1) else { return node("@", vec![self.place(ty, 0)]) };
        match self.random.u32(..24) {
            0..3 => node("@", vec![self.place(ty, depth)]),
            3 => node("(@ ? @ : @)", vec![self.condition(depth), self.value(ty, depth), self.operand(ty, depth)]),
            4 => node("(@ = @)", vec![self.place(ty, depth), self.operand(ty, depth)]),
            5 => self.call(ty, depth),
            6 => {
                let text = self.pick(&DISPATCHES).replace('$', &ty.to_string());
                node(&text, vec![self.value(ty, depth), self.place(ty, depth)])
            }
            7 => {
                let text = self.pick(&["(($)(object)@)", "(($?)(object)@).Value", "new Cell<$>(@).Value", "Same(@)"]);
                node(&text.replace('$', &ty.to_string()), vec![self.value(ty, depth)])
            }
            8 if let Some((owner, member)) = self.member_of_type(ty) => {
                node(&format!("@{}", member.path), vec![self.value(owner, depth)])
            }
            _ if matches!(ty, Type::Struct(_)) => node("@", vec![self.place(ty, depth)]),
            9..13 => self.conversion(ty, depth),
            _ => self.arithmetic(ty, depth),
        }
    }

    /// A value or a constant.
    pub fn operand(&mut self, ty: Type, depth: u32) -> Node {
        if self.one_in(3) { self.constant(ty) } else { self.value(ty, depth) }
    }

    fn constant(&mut self, ty: Type) -> Node {
        let text = match ty {
            Type::Integer { size, .. } => format!("unchecked(({ty})({}L))", self.integer(size)),
            Type::Float(_) => format!("({ty})({})", self.pick(&FLOATS)),
            Type::Struct(_) => format!("default({ty})"),
        };
        Node::new(Sort::Constant, text, [])
    }

    /// Small, or next to a power of two, or anything.
    fn integer(&mut self, size: u32) -> i64 {
        let bits = size * 8;
        let power = match self.random.u32(..5) {
            0 | 1 => return self.random.i64(-2..10),
            2 => return self.random.i64(..) >> (64 - bits),
            3 => bits - 1,
            _ => self.random.u32(..bits),
        };
        (1i64 << power).wrapping_add(self.random.i64(-1..=1))
    }

    fn conversion(&mut self, ty: Type, depth: u32) -> Node {
        if !self.counters.is_empty() && self.one_in(3) {
            return Node::new(Sort::Value(ty), format!("(({ty}){})", self.pick(&self.counters.clone())), []);
        }
        let text = if self.one_in(10) { format!("checked(({ty})unchecked(@))") } else { format!("(({ty})@)") };
        let source = self.number_type();
        Node::new(Sort::Value(ty), text, [self.value(source, depth)])
    }

    fn arithmetic(&mut self, ty: Type, depth: u32) -> Node {
        let node =
            |text: String, children: Vec<Node>| Node::new(Sort::Value(ty), format!("(({ty})({text}))"), children);
        let Type::Integer { size, signed, .. } = ty else {
            return match self.random.u32(..8) {
                0 => node("-@".into(), vec![self.value(ty, depth)]),
                1 | 2 => self.function(ty, &FLOAT_FUNCTIONS, depth),
                _ => node(format!("@ {} @", self.pick(&["+", "-", "*", "/", "%"])), self.operands(ty, depth)),
            };
        };
        let divide = self.pick(&["/", "%"]);
        match self.random.u32(..24) {
            0 => node((if signed { "-@" } else { "~@" }).into(), vec![self.value(ty, depth)]),
            1 => node(self.pick(&["@++", "@--", "++@", "~@"]).into(), vec![self.place(ty, depth)]),
            2 | 3 => self.function(ty, &INTEGER_FUNCTIONS, depth),
            4..8 => {
                let text = format!("@ {} @", self.pick(&["<<", ">>", ">>>"]));
                node(text, vec![self.value(ty, depth), self.operand(INT, 0)])
            }
            8 | 9 => {
                let divisor = Some(self.integer(size)).filter(|divisor| divisor << (64 - size * 8) != 0).unwrap_or(7);
                node(format!("@ {divide} unchecked(({ty})({divisor}L))"), vec![self.value(ty, depth)])
            }
            10 => {
                let divisor = if self.one_in(3) { "@" } else { "(@ | 1)" };
                node(format!("@ {divide} {divisor}"), vec![self.operand(ty, depth), self.value(ty, depth)])
            }
            11 => {
                let text = format!("checked(({ty})(unchecked(@) {} unchecked(@)))", self.pick(&["+", "-", "*"]));
                node(text, self.operands(ty, depth))
            }
            _ => node(format!("@ {} @", self.pick(&["+", "-", "*", "&", "|", "^"])), self.operands(ty, depth)),
        }
    }

    /// Two, of which at most one is constant.
    fn operands(&mut self, ty: Type, depth: u32) -> Vec<Node> {
        let mut operands = vec![self.value(ty, depth), self.operand(ty, depth)];
        self.random.shuffle(&mut operands);
        operands
    }

    fn function(&mut self, ty: Type, choices: &[&str], depth: u32) -> Node {
        let function = self.pick(choices);
        let arguments: Vec<Node> = function.matches('@').map(|_| self.operand(ty, depth)).collect();
        Node::new(Sort::Value(ty), format!("{ty}.{function}"), arguments)
    }

    fn call(&mut self, ty: Type, depth: u32) -> Node {
        let functions: Vec<_> = self.library.functions.iter().filter(|function| function.result == ty).collect();
        let function = self.pick(&functions);
        let (mut holes, mut arguments) = (Vec::new(), Vec::new());
        for &(passing, param) in &function.params {
            holes.push(format!("{passing}@"));
            arguments.push(match (passing, self.palette.contains(&param)) {
                ("", true) => self.value(param, depth),
                (_, true) => self.place(param, depth),
                _ => Node::new(Sort::Place(param), format!("x_{param}"), []),
            });
        }
        Node::new(Sort::Value(ty), format!("{}({})", function.name, holes.join(", ")), arguments)
    }

    pub fn condition(&mut self, depth: u32) -> Node {
        let node = |text: &str, children: Vec<Node>| Node::new(Sort::Condition, text, children);
        if depth > 0 && self.one_in(4) {
            let text = self.pick(&["(@ && @)", "(@ || @)", "(@ & !@)", "(@ ^ @)"]);
            return node(text, vec![self.condition(depth - 1), self.condition(depth - 1)]);
        }
        let (ty, comparison) = (self.number_type(), self.pick(&["<", "<=", "==", "!=", ">", ">="]));
        node(&format!("(@ {comparison} @)"), self.operands(ty, depth))
    }

    pub fn place(&mut self, ty: Type, depth: u32) -> Node {
        let node =
            |text: &str, children: Vec<Node>| Node::new(Sort::Place(ty), text.replace('$', &ty.to_string()), children);
        if !self.palette.contains(&ty) && self.one_in(2) {
            return node("x_$", vec![]);
        }
        match self.random.u32(..if self.counters.is_empty() { 23 } else { 31 }) {
            0..8 => node(self.pick(&["x_$", "y_$"]), vec![]),
            8 | 9 => node("r_$", vec![]),
            10..13 => node(self.pick(&["h_$.X", "h_$.Y", "h_$.Other.X", "Store<$>.Shared"]), vec![]),
            13..16 if let Some((owner, member)) = self.member_of_type(ty) => {
                node(&format!("@{}", member.path), vec![self.place(owner, depth)])
            }
            16 if let Some(wider) = self.wider_integer(ty) => match self.random.bool() {
                true => node(&format!("Unsafe.As<{wider}, $>(ref @)"), vec![self.place(wider, 0)]),
                false => node(&format!("MemoryMarshal.Cast<{wider}, $>(s_{wider})[@]"), vec![self.index(depth)]),
            },
            17 => node("h_$.Grid[@ & 1, @]", vec![self.index(0), self.index(depth)]),
            18 if !matches!(ty, Type::Struct(_)) => node("p_$[@ & 7]", vec![self.index(depth)]),
            19 | 20 if let Some(wider) = self.wider_integer(ty).filter(|_| self.library.viewed.contains(&ty)) => {
                let view = self.pick(&["Unsafe.As<$[]>(a_#)[@]", "Unsafe.As<$[]>(h_#.B)[@]"]);
                node(&view.replace('#', &wider.to_string()), vec![self.index(depth)])
            }
            21 if self.one_in(2) => node("Unsafe.Add(ref a_$[@ | 1], -1)", vec![self.index(depth)]),
            22 if !self.counters.is_empty() => node("a_$[@ % a_$.Length]", vec![self.index(depth)]),
            _ => node(self.pick(&["a_$[@]", "a_$[@]", "b_$[@]", "s_$[@]", "h_$.A[@]"]), vec![self.index(depth)]),
        }
    }

    /// Mostly within the bounds, which are usually `Length`, and never far from them.
    pub fn index(&mut self, depth: u32) -> Node {
        let node = |text: &str, children: Vec<Node>| Node::new(Sort::Value(INT), text, children);
        if !self.counters.is_empty() && !self.one_in(5) {
            let form = if self.one_in(5) { self.pick(&COUNTERS_WITH_EFFECTS) } else { self.pick(&COUNTER_FORMS) };
            let counter = format!("(int){}", self.pick(&self.counters.clone()));
            return node(&form.replace('#', &counter), vec![]);
        }
        match self.random.u32(..40) {
            0 => node(self.pick(&["Length", "(Length + 1)", "Same(-1)", "x_int"]), vec![]),
            1..8 => node(self.pick(&["(Length - 1)", "(Length - 2)"]), vec![]),
            20..23 => node(self.pick(&["(Store<int>.Shared++ & 7)", "((x_int += 3) & 7)", "(Last & 7)"]), vec![]),
            8..20 if depth > 0 => {
                let ty = self.number_type();
                node("((int)@ & 7)", vec![self.value(ty, depth - 1)])
            }
            _ => Node::new(Sort::Constant, self.random.u32(..4).to_string(), []),
        }
    }

    /// A struct of the palette, and a member of it that has this type.
    fn member_of_type(&mut self, ty: Type) -> Option<(Type, Member)> {
        let mut found = Vec::new();
        for &owner in &self.palette {
            if let Type::Struct(number) = owner {
                let members = self.library.members[number].iter().filter(|member| member.ty == ty);
                found.extend(members.map(|member| (owner, member.clone())));
            }
        }
        self.random.choice(found)
    }

    /// An integer type of the palette whose memory can be seen as this other one.
    fn wider_integer(&self, ty: Type) -> Option<Type> {
        let size = ty.integer_size()?;
        self.palette.iter().copied().find(|&other| other != ty && other.integer_size() >= Some(size))
    }
}
