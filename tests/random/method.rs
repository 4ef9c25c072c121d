//! One random method, and the variables that it may use.

use fastrand::Rng;

use crate::tree::Node;
use crate::types::{Library, NUMBERS, Type, pick};

/// The variables of each type, which stands for `$`. They are declared if used; the `Store` is in `Prelude.cs`.
/// Only numbers have `m_$`, and `p_$`, which always points to eight elements or more.
const VARIABLES: [(&str, &str); 9] = [
    ("h_$", "var h_$ = new Store<$>(&Make_$, &Mix);"),
    ("x_$", "$ x_$ = Make_$(1);"),
    ("y_$", "$ y_$ = Make_$(2);"),
    ("a_$", "$[] a_$ = h_$.A;"),
    ("b_$", "$[] b_$ = h_$.B;"),
    ("s_$", "scoped Span<$> s_$ = h_$.Slice();"),
    ("r_$", "scoped ref $ r_$ = ref h_$.Somewhere();"),
    ("m_$", "$* m_$ = stackalloc $[8];"),
    ("p_$", "$* p_$ = m_$;"),
];

/// The types of the loop counters. A loop inside another has a counter of its own.
pub const COUNTERS: [&str; 5] = ["int", "long", "uint", "byte", "nint"];
pub const MAX_LOOP_DEPTH: usize = 2;

#[derive(Clone)]
pub struct Method {
    /// Decides the values that its variables start with.
    pub seed: u32,
    pub body: Node,
}

/// The state while a body is made.
pub struct Generator<'a> {
    pub random: &'a mut Rng,
    pub library: &'a Library,
    /// The few types that the method mostly keeps to, so that its statements meet in the same variables.
    pub palette: Vec<Type>,
    /// Of the enclosing loops, outermost first. Only its own loop changes a counter.
    pub counters: Vec<String>,
    pub jumps: Jumps,
    /// How many `fixed` blocks there are so far, each with a variable of its own.
    pub pins: usize,
}

/// The ways out that C# allows at some point.
#[derive(Clone, Copy)]
pub struct Jumps {
    pub out_of_loop: bool,
    pub out_of_method: bool,
    pub rethrow: bool,
}

impl Method {
    pub fn new(random: &mut Rng, library: &Library, statements: usize) -> Method {
        let mut palette = vec![pick(random, &NUMBERS)];
        palette.extend((0..random.usize(..3)).map(|_| pick(random, &library.types())));
        // A view needs an array of wider integers to look at.
        if random.u8(..4) == 0 {
            palette.extend([pick(random, &library.viewed), pick(random, &NUMBERS[4..10])]);
        }
        let (seed, length, depth) = (
            random.u32(..),
            random.usize(statements.div_ceil(2)..=statements),
            pick(random, &[1, 2, 2, 3]).min(statements as u32),
        );
        let jumps = Jumps { out_of_loop: false, out_of_method: true, rethrow: false };
        let body = Generator { random, library, palette, counters: Vec::new(), jumps, pins: 0 }.block(length, depth);
        Method { seed, body }
    }

    pub fn source(&self, name: &str, library: &Library) -> String {
        let body = self.body.to_string();
        let (mut before, mut after) = (Vec::new(), String::new());
        for ty in library.types().iter().map(Type::to_string) {
            // Backwards, since the later declarations use the first.
            for (variable, declaration) in VARIABLES.iter().rev() {
                let variable = variable.replace('$', &ty);
                if body.contains(&variable) || before.iter().any(|line: &String| line.contains(&variable)) {
                    before.insert(0, declaration.replace('$', &ty));
                    if variable.starts_with(['x', 'y', 'r']) {
                        after += &format!("Mix({variable}); ");
                    } else if variable.starts_with('m') {
                        after += &format!("for (int k = 0; k < 8; k++) Mix({variable}[k]); ");
                    }
                }
            }
        }
        for (ty, depth) in COUNTERS.iter().flat_map(|ty| (0..MAX_LOOP_DEPTH).map(move |depth| (ty, depth))) {
            if body.contains(&counter_name(ty, depth)) {
                before.push(format!("{ty} {} = 0;", counter_name(ty, depth)));
            }
        }
        format!("static void {name}()\n{{\n{}\n{body}\nDone: {after};\n}}\n", before.join("\n"))
    }
}

pub fn counter_name(ty: &str, depth: usize) -> String {
    format!("i{depth}_{ty}")
}

impl Generator<'_> {
    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        pick(self.random, choices)
    }

    pub fn any_type(&mut self) -> Type {
        pick(self.random, &self.palette)
    }

    pub fn number_type(&mut self) -> Type {
        match self.any_type() {
            Type::Struct(_) => self.palette[0],
            _ if self.one_in(6) => self.pick(&NUMBERS),
            number => number,
        }
    }
}
