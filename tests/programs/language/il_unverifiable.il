// IL that no verifier would pass and `dotnet` runs: references kept in integers, stack slots that widen round a loop,
// data that fields share, and pointers near null. Also the rarer array constructors, and leaving a frame with a filter.
.assembly extern mscorlib {}
.assembly il_unverifiable {}

.data Table = { int64(0x0807060504030201), int32(77) }
.field public static int16 head at Table
.field public static int8 firstByte at Table

.class interface public abstract INamed { .method public abstract virtual instance string Name() {} }

.class public Base extends [mscorlib]System.Object implements INamed
{
  .method public specialname rtspecialname instance void .ctor() { ret }
  .method public virtual instance string Name() { ldstr "base" ret }
}

.class public Derived extends Base
{
  .method public specialname rtspecialname instance void .ctor() { ret }
  .method public virtual instance string Name() { ldstr "derived" ret }
}

.class public sequential sealed Wrapper extends [mscorlib]System.ValueType { .field public int32 number }

.method public static void Show(object shown) { ldarg.0 call void [mscorlib]System.Console::WriteLine(object) ret }
.method public static void Show(int64 shown) { ldarg.0 call void [mscorlib]System.Console::WriteLine(int64) ret }
.method public static void Show(int32 shown) { ldarg.0 call void [mscorlib]System.Console::WriteLine(int32) ret }
.method public static int32 Hide(int32 n) noinlining { ldarg.0 ret }
.method public static native int Hide(native int n) noinlining { ldarg.0 ret }

.method public static void ReferencesInIntegers()
{
  .locals init (object kept, native int address, valuetype Wrapper wrapper, int32 number)
  newobj instance void Derived::.ctor() dup stloc.0 conv.i call native int Hide(native int) stloc.1
  ldloc.1 callvirt instance string Base::Name() call void Show(object)
  ldloc.1 callvirt instance string INamed::Name() call void Show(object)
  ldloc.1 castclass Base call void Show(object)
  ldloc.1 isinst [mscorlib]System.String call void Show(object)
  ldloc.1 conv.i8 stloc.0 ldloc.0 call void Show(object)
  ldc.i4.3 newarr [mscorlib]System.Int32 conv.i ldlen conv.i4 call void Show(int32)
  ldc.i4.0 castclass Base call void Show(object)
  ldc.i4.5 stloc.2 ldloc.2 stloc.3 ldloc.3 call void Show(int32)
  ldloc.0 call void [mscorlib]System.GC::KeepAlive(object)
  ret
}

.method public static void WideningLoops()
{
  .locals init (int32 rounds)
  ldc.i4.0 ldc.r4 0.5
  Again: ldloc.0 brtrue Done
  pop pop ldc.i4.7 stloc.0 ldloca.s rounds ldc.r8 0.1 br Again
  Done: box [mscorlib]System.Double call void Show(object)
  ldind.i4 call void Show(int32)
  ret
}

.method public static void MixedComparisons(int32 narrow, native int wide) noinlining
{
  ldarg.0 ldarg.1 cgt.un call void Show(int32)
  ldarg.0 ldarg.1 bne.un Differs
  ldstr "equal" call void Show(object)
  Differs: ldc.i4.m1 ldarg.1 bgt.un Above
  ldstr "not above" call void Show(object)
  Above: ret
}

.method public static void SharedData()
{
  ldc.i4 0x1122 stsfld int16 head
  ldsfld int8 firstByte call void Show(int32)
  ldsflda int16 head ldind.i8 call void Show(int64)
  ldsflda int8 firstByte ldc.i4.8 add ldind.i4 call void Show(int32)
  ret
}

.method public static void Arrays()
{
  ldc.i4.3 ldc.i4.2 newobj instance void int32[][]::.ctor(int32, int32) ldc.i4.2 ldelem.ref ldlen conv.i4 call void Show(int32)
  ldc.i4.2 newobj instance void int32[0...]::.ctor(int32) call void Show(object)
  ldc.i4.0 call int32 Hide(int32) ldc.i4.2 newobj instance void int32[0...]::.ctor(int32, int32) call void Show(object)
  ldc.i4.1 call int32 Hide(int32) ldc.i4.2 newobj instance void int32[0...]::.ctor(int32, int32) call void Show(object)
  ret
}

.method public static void Handlers()
{
  .try { ldc.i4.0 conv.i call native int Hide(native int) ldc.i4.8 add ldind.i4 call void Show(int32) leave Next }
  catch [mscorlib]System.NullReferenceException { pop ldstr "near null" call void Show(object) leave Next }
  Next: nop
  .try { newobj instance void Derived::.ctor() throw }
  catch INamed { pop ldstr "caught by its interface" call void Show(object) leave Done }
  catch Base { pop ldstr "caught by its base" call void Show(object) leave Done }
  Done: ret
}

.method public static int32 CountDown(int32 n)
{
  .try { leave After } filter { pop ldarg.0 endfilter } { pop leave After }
  After: ldarg.0 brtrue More
  jmp int32 Hide(int32)
  More: ldarg.0 ldc.i4.1 sub tail. call int32 CountDown(int32) ret
}

.method public static void Main()
{
  .entrypoint
  call void ReferencesInIntegers()
  call void WideningLoops()
  ldc.i4.s -3 ldc.i8 0xFFFFFFFD conv.i call void MixedComparisons(int32, native int)
  call void SharedData()
  call void Arrays()
  ldc.i4 3000000 call int32 CountDown(int32) call void Show(int32)
  call void Handlers()
  ret
}
