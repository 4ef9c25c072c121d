// Values on the evaluation stack at a join go through slots. Invalid IL costs only its own method.
.assembly extern mscorlib {}
.assembly Test {}

.class abstract sealed Test extends [mscorlib]System.Object
{
    .method static int32 Join(bool)
    {
        ldc.i4.1
        ldarg.0
        brtrue.s done
        pop
        ldc.i4.2
    done:
        ret
    }

    .method static native int MixedWidths(int32, native int)
    {
        ldarg.0
        ldarg.1
        add
        ret
    }

    .method static int32 TailCall(bool)
    {
        ldarg.0
        tail. call int32 Test::Join(bool)
        ret
    }

    .method static int32 Underflow()
    {
        ldc.i4.1
        add
        ret
    }

    .method static void Arguments()
    {
        arglist
        pop
        ret
    }
}

/* Expected:
@"Test.Join(bool)" = fn(v0: i8) -> i32
    slot0: i32
block0:
    v1: i32 = zero_extend v0
    v2: bool = compare.ne v1, 0_i32  ; IL_0002
    branch v2, block1, block2  ; IL_0002
block1:
    store slot0, 1_i32  ; IL_0006
    jump block3  ; IL_0006
block2:
    store slot0, 2_i32  ; IL_0006
    jump block3  ; IL_0006
block3:
    v3: i32 = load slot0  ; IL_0006
    return v3  ; IL_0006

@"Test.MixedWidths(int,nint)" = fn(v0: i32, v1: i64) -> i64
block0:
    v2: i64 = sign_extend v0  ; IL_0002
    v3: i64 = add v2, v1  ; IL_0002
    return v3  ; IL_0003

@"Test.TailCall(bool)" = fn(v0: i8) -> i32
block0:
    v1: i32 = zero_extend v0
    v2: i8 = truncate v1  ; IL_0003
    tail_call @"Test.Join(bool)"(v2)  ; IL_0003

Test.Underflow() fails at IL_0001: the instruction needs 2 on the stack, which holds 1
Test.Arguments() fails at IL_0000: Vararg calling convention not supported.
*/
