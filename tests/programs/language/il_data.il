// Data handling that C# never emits: block operations, ckfinite, typed references and mixed stack types.
// also: stress
// also: run-time
.assembly extern mscorlib {}
.assembly il_data {}

.class abstract sealed Program extends [mscorlib]System.Object
{
  .field static int8 small

  .method static void Show(string label, int64 n)
  {
    ldstr "{0}: {1} ({1:x})" ldarg.0 ldarg.1 box [mscorlib]System.Int64
    call void [mscorlib]System.Console::WriteLine(string, object, object)
    ret
  }

  .method static int32 Hide(int32 n) noinlining { ldarg.0 ret }
  .method static native int Native(int64 n) noinlining { ldarg.0 conv.i ret }
  .method static int32 TakeByte(uint8 n) { ldarg.0 ret }
  .method static int16 GiveShort(int32 n) noinlining { ldarg.0 ret }

  .method static int64 Blocks(int32 count) noinlining
  {
    .locals init (uint8* block, int64 source)
    ldc.i4 32 localloc stloc.0
    ldc.i8 0x0807060504030201 stloc.1
    ldloc.0 ldc.i4.1 add ldc.i4 0x1EE ldc.i4.7 unaligned. 1 volatile. initblk
    ldloc.0 ldc.i4.3 add ldloca.s source ldarg.0 unaligned. 1 volatile. cpblk
    ldloc.0 ldc.i4.1 add unaligned. 1 volatile. ldind.i8
    ret
  }

  .method static int64 Finite(float64 d)
  {
    .locals init (int64 result)
    .try { ldarg.0 ckfinite conv.i8 stloc.0 leave Done }
    catch [mscorlib]System.ArithmeticException { pop ldc.i8 -1 stloc.0 leave Done }
    Done: ldloc.0 ret
  }

  .method static int64 AddThrough(typedref slot) noinlining
  {
    .locals init (int64 result)
    .try { ldarg.0 refanyval [mscorlib]System.Int32 dup ldind.i4 ldc.i4.5 add stind.i4 leave Done }
    catch [mscorlib]System.InvalidCastException { pop ldc.i8 -1 stloc.0 leave Done }
    Done: ldloc.0 ret
  }

  .method static void Main()
  {
    .entrypoint
    .locals init (int32 number, int64 wide, uint8 tiny, float32 single, bool flag, int32[] items)
    ldstr "blocks, none copied" ldc.i4.0 call int64 Program::Blocks(int32) call void Program::Show(string, int64)
    ldstr "blocks, three copied" ldc.i4.3 call int64 Program::Blocks(int32) call void Program::Show(string, int64)
    ldstr "finite" ldc.r8 12.5 call int64 Program::Finite(float64) call void Program::Show(string, int64)
    ldstr "infinite" ldc.r8 1.0 ldc.r8 0.0 div call int64 Program::Finite(float64) call void Program::Show(string, int64)
    ldstr "NaN" ldc.i4.0 call int32 Program::Hide(int32) conv.r8 dup div call int64 Program::Finite(float64) call void Program::Show(string, int64)

    ldstr "typed reference" ldloca.s number mkrefany [mscorlib]System.Int32 call int64 Program::AddThrough(typedref)
    ldloc.s number conv.i8 add call void Program::Show(string, int64)
    ldstr "wrong typed reference" ldloca.s wide mkrefany [mscorlib]System.Int64 call int64 Program::AddThrough(typedref) call void Program::Show(string, int64)
    ldloca.s single mkrefany [mscorlib]System.Single refanytype
    call class [mscorlib]System.Type [mscorlib]System.Type::GetTypeFromHandle(valuetype [mscorlib]System.RuntimeTypeHandle)
    call void [mscorlib]System.Console::WriteLine(object)

    ldstr "native + int32" ldc.i8 0x100000000 call native int Program::Native(int64) ldc.i4.m1 add conv.i8 call void Program::Show(string, int64)
    ldstr "int32 * native" ldc.i4 -3 call int32 Program::Hide(int32) ldc.i8 0x100000000 conv.i mul conv.i8 call void Program::Show(string, int64)
    ldstr "native & int32" ldc.i8 0x1234567FF call native int Program::Native(int64) ldc.i4 -16 and conv.i8 call void Program::Show(string, int64)
    ldstr "native = int32" ldc.i8 -1 call native int Program::Native(int64) ldc.i4.m1 ceq conv.i8 call void Program::Show(string, int64)
    ldstr "int32 < native" ldc.i4.1 ldc.i8 0x100000000 call native int Program::Native(int64) clt conv.i8 call void Program::Show(string, int64)
    ldstr "shift by native" ldc.i4.1 ldc.i8 4 call native int Program::Native(int64) shl conv.i8 call void Program::Show(string, int64)
    ldstr "conv.u" ldc.i4.m1 call int32 Program::Hide(int32) conv.u conv.u8 call void Program::Show(string, int64)
    ldstr "conv.i" ldc.i4.m1 call int32 Program::Hide(int32) conv.i conv.u8 call void Program::Show(string, int64)
    ldstr "conv.r.un" ldc.i4.m1 call int32 Program::Hide(int32) conv.r.un conv.i8 call void Program::Show(string, int64)
    ldc.i8 0x700000005 call native int Program::Native(int64) stloc.s number
    ldstr "native stored as int32" ldloc.s number conv.i8 call void Program::Show(string, int64)
    ldc.i8 3 call native int Program::Native(int64) newarr [mscorlib]System.Int32 stloc.s items
    ldloc.s items ldc.i4.2 conv.i ldc.i4.m1 stelem.i4
    ldstr "native index" ldloc.s items ldloc.s items ldlen ldc.i4.1 sub ldelem.u4 conv.i8 call void Program::Show(string, int64)

    ldc.i4 0x1FF stloc.s tiny
    ldstr "local truncates" ldloc.s tiny conv.i8 call void Program::Show(string, int64)
    ldc.i4 0x180 stsfld int8 Program::small
    ldstr "field truncates" ldsfld int8 Program::small conv.i8 call void Program::Show(string, int64)
    ldstr "argument truncates" ldc.i4 0x1234 call int32 Program::TakeByte(uint8) conv.i8 call void Program::Show(string, int64)
    ldstr "result truncates" ldc.i4 0x18000 call int16 Program::GiveShort(int32) conv.i8 call void Program::Show(string, int64)
    ldc.r8 16777217.0 stloc.s single
    ldstr "float local rounds" ldloc.s single conv.i8 call void Program::Show(string, int64)
    ldstr "float32 + float64" ldloc.s single ldc.r8 1.0 add conv.i8 call void Program::Show(string, int64)
    ldc.i4.2 stloc.s flag
    ldstr "bool keeps its byte" ldloc.s flag conv.i8 call void Program::Show(string, int64)
    ldstr "reference above null" ldstr "" ldnull cgt.un conv.i8 call void Program::Show(string, int64)
    ret
  }
}
