//! Random statements. `depth` is how many more levels of blocks they may have.

use crate::method::{COUNTERS, Generator, Jumps, MAX_LOOP_DEPTH, counter_name};
use crate::tree::{Node, Sort};
use crate::types::Type;

const EXCEPTIONS: [&str; 5] =
    ["Exception", "ArithmeticException", "OverflowException", "IndexOutOfRangeException", "InvalidOperationException"];

/// The one reference in a place that may be null.
const NULLABLE: &str = ".Other";

fn statement(text: impl Into<String>, children: impl Into<Vec<Node>>) -> Node {
    Node::new(Sort::Statement, text, children)
}

impl Generator<'_> {
    pub fn block(&mut self, length: usize, depth: u32) -> Node {
        Node::new(Sort::Block, "", (0..length).map(|_| self.statement(depth)).collect::<Vec<_>>())
    }

    fn short_block(&mut self, depth: u32) -> Node {
        let length = self.pick(&[1, 1, 2]);
        self.block(length, depth)
    }

    fn block_with(&mut self, jumps: Jumps, depth: u32) -> Node {
        let outer = std::mem::replace(&mut self.jumps, jumps);
        let block = self.short_block(depth);
        self.jumps = outer;
        block
    }

    fn statement(&mut self, depth: u32) -> Node {
        let Some(depth) = depth.checked_sub(1) else { return self.simple_statement() };
        match self.random.u32(..20) {
            0 => statement("if @ @", [self.condition(1), self.short_block(depth)]),
            1 => statement("if @ @ else @", [self.condition(1), self.short_block(depth), self.short_block(depth)]),
            2 => self.switch(depth),
            3..7 if self.counters.len() < MAX_LOOP_DEPTH => self.repetition(depth),
            7..10 => self.handler(depth),
            10 => self.pinned(depth),
            _ => self.simple_statement(),
        }
    }

    fn simple_statement(&mut self) -> Node {
        let ty = self.any_type();
        match self.random.u32(..22) {
            20 => self.write_through_pointer(),
            // C# allows no `stackalloc` in a handler.
            21 if self.jumps.out_of_method && !self.jumps.rethrow => self.stack_allocation(),
            0 => statement("Mix(@);", [self.value(ty, 2)]),
            1 => statement(format!("r_{ty} = ref @;"), [self.place(ty, 1)]),
            2 => self.array_statement(ty),
            3 | 4 => self.jump(),
            5 => statement(
                "(@, @) = (@, @);",
                [self.place(ty, 0), self.place(ty, 0), self.value(ty, 0), self.value(ty, 0)],
            ),
            6..11 => {
                let number = self.number_type();
                let (operator, target) = (self.pick(&["+", "+", "-", "*"]), self.place(number, 1));
                // The JIT may make one instruction of the read and the write, and then finds a null only after the operand
                // has thrown. It does not move a read past a call.
                let operand = if target.to_string().contains(NULLABLE) { "Same(@)" } else { "@" };
                statement(format!("@ {operator}= {operand};"), [target, self.value(number, 2)])
            }
            11..14
                if let Type::Struct(number) = ty
                    && let Some(member) = self.random.choice(&self.library.members[number]) =>
            {
                statement(format!("@{} = @;", member.path), [self.place(ty, 1), self.value(member.ty, 1)])
            }
            _ => {
                let depth = self.random.u32(1..4);
                statement("@ = @;", [self.place(ty, 1), self.operand(ty, depth)])
            }
        }
    }

    /// Changes which array or span a variable stands for, perhaps in the middle of a loop over it.
    fn array_statement(&mut self, ty: Type) -> Node {
        let text = self.pick(&[
            "a_$ = b_$;",
            "b_$ = new $[@ & 15];",
            "h_$.A = b_$;",
            "s_$ = a_$;",
            "s_$ = s_$.Slice(@);",
            "s_$ = new $[] { x_$, y_$, x_$, y_$ };",
            "s_$.Slice(0, @).CopyTo(a_$.AsSpan(@));",
            "s_$.Fill(x_$);",
        ]);
        let indexes: Vec<Node> = text.matches('@').map(|_| self.index(1)).collect();
        statement(text.replace('$', &ty.to_string()), indexes)
    }

    /// The pointer must not outlive its block, since `dotnet` may then move the array.
    fn pinned(&mut self, depth: u32) -> Node {
        let (ty, source) = (self.number_type(), self.pick(&["a_$", "b_$", "s_$"]));
        self.pins += 1;
        let text = "fixed ($* f# = %) { _ = %[7]; try { p_$ = f#; @ } finally { p_$ = m_$; } }";
        let text = text.replace('%', source).replace('#', &self.pins.to_string()).replace('$', &ty.to_string());
        statement(text, [self.short_block(depth)])
    }

    fn write_through_pointer(&mut self) -> Node {
        let ty = self.number_type();
        let (text, children) = if self.random.bool() {
            ("fixed ($* f = new Span<$>(ref @)) *f -= @;", vec![self.place(ty, 1), self.value(ty, 1)])
        } else {
            ("fixed ($* f = a_$) for ($* q = f, end = f + a_$.Length; q < end; q++) *q += @;", vec![self.value(ty, 1)])
        };
        statement(text.replace('$', &ty.to_string()), children)
    }

    fn stack_allocation(&mut self) -> Node {
        let ty = self.number_type();
        let text = self.pick(&[
            "s_$ = stackalloc $[8];",
            "s_$ = stackalloc $[4 + (@ & 15)];",
            "s_$ = stackalloc $[] { x_$, y_$, x_$, y_$ };",
            "s_$ = new Span<$>(m_$, 8);",
        ]);
        let indexes: Vec<Node> = text.matches('@').map(|_| self.index(1)).collect();
        statement(text.replace('$', &ty.to_string()), indexes)
    }

    fn jump(&mut self) -> Node {
        let Jumps { out_of_loop, out_of_method, rethrow } = self.jumps;
        let jump = match self.random.u32(..5) {
            0..3 if rethrow => Node::new(Sort::Jump, "throw;", []),
            0..4 if out_of_loop => Node::new(Sort::Jump, self.pick(&["break;", "continue;"]), []),
            0..3 if out_of_method => statement("goto Done;", []),
            _ => statement(format!("throw new {}();", self.pick(&EXCEPTIONS)), []),
        };
        statement("if @ @", [self.condition(1), jump])
    }

    fn switch(&mut self, depth: u32) -> Node {
        let ty = self.number_type();
        let text = "switch ((int)@ & 7) { case 0: case 3: @ break; case 1: @ goto case 2; case 2: @ break; }";
        statement(text, [self.value(ty, 1), self.short_block(depth), self.short_block(0), self.short_block(0)])
    }

    /// `#` is the counter and `%` an array or span. A loop whose test may never fail reads an element each time round.
    fn repetition(&mut self, depth: u32) -> Node {
        let (start, step) = (self.pick(&["0", "0", "0", "1", "2"]), self.pick(&["1", "1", "1", "2", "3"]));
        let limit = self.pick(&["%.Length", "%.Length", "%.Length - 1", "%.Length + 1", "Length", "Length / 2", "4"]);
        let (counter, text) = match self.random.u32(..16) {
            // These are short enough for LLVM to unroll.
            12.. => ("int", format!("for (# = 0; # < {}; #++) @", self.random.u32(2..=24))),
            0..6 => ("int", format!("for (# = {start}; # < {limit}; # += {step}) @")),
            6 => ("int", format!("for (# = {limit} - 1; # >= {start}; # -= {step}) @")),
            7 => (self.pick(&COUNTERS), format!("for (# = {start}; # <= {limit} - 1; # += {step}) @")),
            8 => ("int", format!("{{ # = {start}; do @ while (++# < {limit}); }}")),
            9 => ("int", format!("for (# = {start}; # != {limit}; # += {step}) {{ _ = %[#]; @ }}")),
            10 => ("uint", format!("for (# = (uint)({limit} - 1); # >= {start}; # -= {step}) {{ _ = %[(int)#]; @ }}")),
            _ => (
                "int",
                format!("for (# = {start}; # <= int.MaxValue - 1; # += int.MaxValue / {step}) {{ _ = %[#]; @ }}"),
            ),
        };
        let counter = counter_name(counter, self.counters.len());
        let array = format!("{}_{}", self.pick(&["a", "a", "b", "s"]), self.any_type());
        let text = text.replace('#', &counter).replace('%', &array);
        self.counters.push(counter);
        let body = self.block_with(Jumps { out_of_loop: true, ..self.jumps }, depth);
        self.counters.pop();
        statement(text, [body])
    }

    fn handler(&mut self, depth: u32) -> Node {
        let (mut text, mut children) = ("try @".to_owned(), vec![self.short_block(depth)]);
        let (has_filter, has_catch) = (self.one_in(3), !self.one_in(3));
        let catching = Jumps { rethrow: true, ..self.jumps };
        if has_filter {
            text += &format!(" catch ({}) when @ @", self.pick(&EXCEPTIONS[..2]));
            children.extend([self.condition(1), self.block_with(catching, 0)]);
        }
        if has_catch {
            let class = if self.random.bool() { "Exception" } else { self.pick(&EXCEPTIONS) };
            text += &format!(" catch ({class}) @");
            children.push(self.block_with(catching, depth.min(1)));
        }
        if !(has_filter || has_catch) || self.one_in(4) {
            text += " finally @";
            let enclosed = Jumps { out_of_loop: false, out_of_method: false, rethrow: false };
            children.push(self.block_with(enclosed, depth.min(1)));
        }
        statement(text, children)
    }
}
