// Corners that C# never reaches: thrown objects that are no exceptions, loops with two entries, structs on the stack at
// joins, large structs in tail calls, synchronized methods, and arrays of rank one.
.assembly extern mscorlib {}
.assembly il_corners {}

.class sequential sealed Big extends [mscorlib]System.ValueType
{
  .field public int64 a .field public int64 b .field public int64 c .field public int64 d .field public string text
}

.class abstract sealed Program extends [mscorlib]System.Object
{
  .method static void Show(string label, object shown)
  {
    ldstr "{0}: {1}" ldarg.0 ldarg.1 call void [mscorlib]System.Console::WriteLine(string, object, object)
    ret
  }

  .method static int32 Hide(int32 n) noinlining { ldarg.0 ret }
  .method static void Raise(object thrown) noinlining { ldarg.0 throw }

  .method static object Catches(object thrown)
  {
    .locals init (object result)
    .try {
      .try { ldarg.0 call void Program::Raise(object) leave Done }
      catch [mscorlib]System.Exception { callvirt instance string [mscorlib]System.Exception::get_Message() stloc.0 leave Done }
      catch [mscorlib]System.String { ldstr " as a string" call string [mscorlib]System.String::Concat(object, object) stloc.0 leave Done }
      catch [mscorlib]System.Object { pop rethrow }
    }
    filter { isinst [mscorlib]System.Int32 ldnull cgt.un endfilter }
    { stloc.0 leave Done }
    Done: ldloc.0 ret
  }

  // The entry that comes first in the code is never taken.
  .method static int32 TwoEntries(int32 n) noinlining
  {
    .locals init (int32 sum)
    ldc.i4.0 brtrue First
    br Second
    First: ldloc.0 ldc.i4.3 mul stloc.0
    Second: ldloc.0 ldarg.0 add stloc.0
    ldarg.0 ldc.i4.1 sub dup starg.s n brtrue First
    ldloc.0 ret
  }

  .method static valuetype Big Make(int64 a) noinlining
  {
    .locals init (valuetype Big big)
    ldloca.s big ldarg.0 stfld int64 Big::a
    ldloca.s big ldc.i4.s 120 ldc.i4.3 newobj instance void [mscorlib]System.String::.ctor(char, int32) stfld string Big::text
    ldloc.0 ret
  }

  // Two structs stay on the stack round the loop, and change places each time.
  .method static int64 Swap(int32 n) noinlining
  {
    .locals init (valuetype Big top, valuetype Big under)
    ldc.i8 1 call valuetype Big Program::Make(int64) ldc.i8 2 call valuetype Big Program::Make(int64)
    Again: stloc.0 stloc.1 ldloc.0 ldloc.1
    ldarg.0 ldc.i4.1 sub dup starg.s n brtrue Again
    stloc.0 ldfld int64 Big::a ldc.i8 10 mul ldloc.0 ldfld int64 Big::a add
    ret
  }

  .method static string Ping(valuetype Big big, int32 n) noinlining
  {
    ldarg.1 brtrue More
    ldarg.0 ldfld string Big::text ldarg.0 ldfld int64 Big::a box [mscorlib]System.Int64
    call string [mscorlib]System.String::Concat(object, object) ret
    More: ldarga.s big dup ldfld int64 Big::a ldc.i8 1 add stfld int64 Big::a
    ldarg.1 ldc.i4.1 sub ldarg.0 tail. call string Program::Pong(int32, valuetype Big)
    ret
  }

  .method static string Pong(int32 n, valuetype Big big) noinlining
  {
    ldarg.1 ldarg.0 tail. call string Program::Ping(valuetype Big, int32)
    ret
  }

  .class nested private explicit sealed Eight extends [mscorlib]System.ValueType { .pack 1 .size 8 }
  .data Numbers = bytearray (05 00 00 00 09 00 00 00)
  .field static valuetype Program/Eight numbers at Numbers

  // An array of rank one that starts at 10, filled through a reference that hides its type.
  .method static object FromTen(int32 index) noinlining
  {
    .locals init (int32[0...] items, class [mscorlib]System.Array hidden, object result)
    ldc.i4.s 10 ldc.i4.2 newobj instance void int32[0...]::.ctor(int32, int32) dup stloc.0 stloc.1
    ldloca.s hidden ldind.ref ldtoken field valuetype Program/Eight Program::numbers
    call void [mscorlib]System.Runtime.CompilerServices.RuntimeHelpers::InitializeArray(class [mscorlib]System.Array, valuetype [mscorlib]System.RuntimeFieldHandle)
    .try { ldloc.0 ldarg.0 call instance int32 int32[0...]::Get(int32) box [mscorlib]System.Int32 stloc.2 leave Done }
    catch [mscorlib]System.IndexOutOfRangeException { pop ldstr "outside" stloc.2 leave Done }
    Done: ldloc.2 ret
  }

  .method static bool HoldsLock()
  {
    ldtoken Program call class [mscorlib]System.Type [mscorlib]System.Type::GetTypeFromHandle(valuetype [mscorlib]System.RuntimeTypeHandle)
    call bool [mscorlib]System.Threading.Monitor::IsEntered(object) ret
  }

  .method static void Locked() synchronized
  {
    ldstr "locked inside" call bool Program::HoldsLock() box [mscorlib]System.Boolean call void Program::Show(string, object)
    ldstr "out" throw
  }

  .method static void Main()
  {
    .entrypoint
    ldstr "exception" ldstr "message" newobj instance void [mscorlib]System.Exception::.ctor(string) call object Program::Catches(object) call void Program::Show(string, object)
    ldstr "string" ldstr "text" call object Program::Catches(object) call void Program::Show(string, object)
    ldstr "number" ldc.i4.7 box [mscorlib]System.Int32 call object Program::Catches(object) call void Program::Show(string, object)
    ldstr "two entries" ldc.i4.5 call int32 Program::TwoEntries(int32) box [mscorlib]System.Int32 call void Program::Show(string, object)
    ldstr "swapped thrice" ldc.i4.3 call int64 Program::Swap(int32) box [mscorlib]System.Int64 call void Program::Show(string, object)
    ldstr "swapped twice" ldc.i4.2 call int64 Program::Swap(int32) box [mscorlib]System.Int64 call void Program::Show(string, object)
    ldstr "large tail calls" ldc.i8 0 call valuetype Big Program::Make(int64) ldc.i4 1000000 call string Program::Ping(valuetype Big, int32) call void Program::Show(string, object)
    .try { call void Program::Locked() leave Unlocked } catch [mscorlib]System.Object { pop leave Unlocked }
    Unlocked: ldstr "locked after" call bool Program::HoldsLock() box [mscorlib]System.Boolean call void Program::Show(string, object)
    ldstr "rank one" ldc.i4.s 11 call object Program::FromTen(int32) call void Program::Show(string, object)
    ldstr "below its bound" ldc.i4.1 call object Program::FromTen(int32) call void Program::Show(string, object)
    ldstr "empty block is null" ldc.i4.0 call int32 Program::Hide(int32) call bool Program::IsNullBlock(int32) box [mscorlib]System.Boolean call void Program::Show(string, object)
    ret
  }

  .method static bool IsNullBlock(int32 size) noinlining { .locals init (int32 unused) ldarg.0 localloc ldc.i4.0 conv.u ceq ret }
}
