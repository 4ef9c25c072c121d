//! The verifier and the printer, on one small function that each test damages in its own way.

use cilc_ir::*;

const BODY: u32 = 2;
const LANDING: u32 = 1;

fn id(number: u32) -> BlockId {
    BlockId::from_u32(number)
}

/// Returns the length of an array, or -1 if it is null.
fn length_or_default() -> Function {
    let params = vec![Param::plain(Ty::Ptr)];
    let mut b = Builder::new(Signature { params, results: [Ty::I32][..].into(), ..Signature::default() });
    let (array, landing) = (b.params()[0], b.new_block(None));
    b.function.blocks[landing].catches = Some(vec![SymbolId::new(1)]);
    let body = b.new_block(Some(landing));
    b.jump(body);
    b.switch_to(body);
    b.at = Position::own(0x1a);
    let fails = b.is_zero(array);
    b.effect(Op::Check { kind: CheckKind::Null, fails, thrower: SymbolId::new(0) });
    let address = b.field(array, 8);
    let length = b.load(Ty::I32, address, Access::of(Region::Length));
    b.terminate(Terminator::Return(vec![length]));
    b.switch_to(landing);
    b.at = Position::own(0);
    b.value(Op::CaughtException, Ty::Ptr);
    b.terminate(Terminator::Return(vec![Operand::i32(-1)]));
    b.function
}

fn problem_after(damage: impl FnOnce(&mut PrimaryMap<BlockId, Block>)) -> String {
    let mut function = length_or_default();
    damage(&mut function.blocks);
    verify(&function).unwrap_err().problem
}

#[test]
fn a_valid_function_passes_and_prints() {
    let function = length_or_default();
    assert_eq!(verify(&function), Ok(()));
    let expected = "\
fn(v0: ptr) -> i32
block0:
    jump block2
block1 catches [@symbol1]:
    v4: ptr = caught_exception
    return -1_i32
block2 unwinds to block1:
    v1: bool = compare.eq v0, null  ; IL_001a
    check.null v1, @symbol0  ; IL_001a
    v2: ptr = offset v0, 8_i64  ; IL_001a
    v3: i32 = load.length v2  ; IL_001a
    return v3  ; IL_001a
";
    assert_eq!(function.display(&|id| id.to_string()).to_string(), expected);
}

#[test]
fn types_must_match() {
    let problem = problem_after(|blocks| blocks[id(BODY)].terminator = Terminator::Return(vec![Operand::i64(0)]));
    assert_eq!(problem, "the results should be [I32], not [I64]");
    let problem = problem_after(|blocks| blocks[id(BODY)].insts[0].op = Op::Unary(UnaryOp::Not, Operand::NULL));
    assert_eq!(problem, "the instruction cannot take [Ptr] and give [Bool]");
}

#[test]
fn a_value_is_defined_once_and_before_its_uses() {
    assert_eq!(
        problem_after(|blocks| blocks[id(BODY)].insts.swap(0, 1)),
        "v1 is not defined on every path to this use"
    );
    assert_eq!(problem_after(|blocks| blocks[id(BODY)].insts.extend_from_within(..1)), "v1 is defined twice");
}

#[test]
fn a_landing_block_cannot_use_the_values_of_the_block_that_threw() {
    let problem = problem_after(|blocks| blocks[id(LANDING)].terminator = blocks[id(BODY)].terminator.clone());
    assert_eq!(problem, "v3 is not defined on every path to this use");
}

#[test]
fn landing_blocks_are_entered_by_exceptions_alone() {
    let problem = problem_after(|blocks| blocks[id(BODY)].terminator = Terminator::Jump(id(LANDING), Vec::new()));
    assert_eq!(problem, "jumps to the landing block block1");
    let problem = problem_after(|blocks| blocks[id(LANDING)].catches = None);
    assert_eq!(problem, "unwinds to block1, which is not a landing block");
}

#[test]
fn a_program_defines_what_it_mentions() {
    let mut program = Program::default();
    let definitions = [Definition::Unused, Definition::Unused, Definition::Function(Box::new(length_or_default()))];
    for (name, definition) in ["Throw", "Catch", "Length"].into_iter().zip(definitions) {
        program.symbols.push(Symbol::new(name.into(), definition));
    }
    assert_eq!(verify_program(&program).unwrap_err().to_string(), "Length: mentions Catch, which has no definition");
}
