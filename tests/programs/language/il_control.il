// Control flow that C# never emits: fault handlers, tail calls, jmp, calli and values left on the stack at branches.
// also: stress
// also: run-time
.assembly extern mscorlib {}
.assembly il_control {}

.class abstract sealed Program extends [mscorlib]System.Object
{
  .method static void Show(string label, int64 n)
  {
    ldstr "{0}: {1}" ldarg.0 ldarg.1 box [mscorlib]System.Int64
    call void [mscorlib]System.Console::WriteLine(string, object, object)
    ret
  }

  // Each handler appends a digit to the result.
  .method static int64 Fault(bool fail) noinlining
  {
    .locals init (int64 trail)
    .try {
      .try {
        ldarg.0 brfalse Fine
        newobj instance void [mscorlib]System.Exception::.ctor() throw
        Fine: ldc.i8 9 stloc.0 leave Done
      } fault { ldloc.0 ldc.i8 10 mul ldc.i8 2 add stloc.0 endfinally }
    }
    filter { pop ldloc.0 ldc.i8 10 mul ldc.i8 1 add stloc.0 ldc.i4.1 endfilter }
    { pop ldloc.0 ldc.i8 10 mul ldc.i8 3 add stloc.0 leave Done }
    Done: ldloc.0 ret
  }

  .method static int64 Sum(int32 n, int64 total)
  {
    ldarg.0 brtrue More
    ldarg.1 ret
    More: ldarg.0 ldc.i4.1 sub ldarg.1 ldarg.0 conv.i8 add
    tail. call int64 Program::Sum(int32, int64)
    ret
  }

  .method static int64 Even(int32 n) noinlining
  {
    ldarg.0 brtrue More
    ldc.i8 1 ret
    More: ldarg.0 ldc.i4.1 sub ldc.r8 0.5
    tail. call int64 Program::Odd(int32, float64)
    ret
  }

  .method static int64 Odd(int32 n, float64 unused) noinlining
  {
    ldarg.0 brtrue More
    ldc.i8 0 ret
    More: ldarg.0 ldc.i4.1 sub ldftn int64 Program::Even(int32)
    tail. calli int64(int32)
    ret
  }

  .method static int64 Jump(int32 n, int64 total) { jmp int64 Program::Sum(int32, int64) }

  // The running total and the counter live on the stack around the loop.
  .method static int64 StackLoop(int32 n) noinlining
  {
    ldc.i8 1000 ldc.i8 1
    Again: ldarg.0 conv.i8 mul
    ldarg.0 ldc.i4.1 sub dup starg.s n brtrue Again
    add ret
  }

  .method static int64 StackSwitch(int32 n)
  {
    ldc.i8 100 ldarg.0 switch (Zero, One, Zero)
    ldc.i8 -1 br Join
    Zero: ldc.i8 2 br Join
    One: pop ldc.i8 7 dup
    Join: mul ret
  }

  // A loaded value does not change when its variable does.
  .method static int64 Snapshot(int64 n) { ldarg.0 ldarga.s n ldc.i8 5 stind.i8 ldarg.0 ldc.i8 9 starg.s n sub ldarg.0 mul ret }

  .method static int64 LeaveEmptiesStack()
  {
    .locals init (int64 n)
    .try { ldc.i4.1 ldstr "dropped" leave Done } finally { ldc.i8 4 stloc.0 endfinally }
    Done: ldloc.0 ret
  }

  .method static int32 Main()
  {
    .entrypoint
    ldstr "fault skipped" ldc.i4.0 call int64 Program::Fault(bool) call void Program::Show(string, int64)
    ldstr "filter, fault, handler" ldc.i4.1 call int64 Program::Fault(bool) call void Program::Show(string, int64)
    ldstr "self tail call" ldc.i4 10000000 ldc.i8 0 call int64 Program::Sum(int32, int64) call void Program::Show(string, int64)
    ldstr "mutual tail call, even" ldc.i4 10000000 call int64 Program::Even(int32) call void Program::Show(string, int64)
    ldstr "mutual tail call, odd" ldc.i4 10000001 call int64 Program::Even(int32) call void Program::Show(string, int64)
    ldstr "jmp" ldc.i4 100 ldc.i8 7 call int64 Program::Jump(int32, int64) call void Program::Show(string, int64)
    ldstr "calli" ldc.i4.4 ldc.i8 1 ldftn int64 Program::Jump(int32, int64) calli int64(int32, int64) call void Program::Show(string, int64)
    ldstr "instance calli" ldstr "seven.." ldftn instance int32 [mscorlib]System.String::get_Length()
    calli instance int32() conv.i8 call void Program::Show(string, int64)
    ldstr "virtual calli" ldstr "abc" dup ldvirtftn instance string [mscorlib]System.Object::ToString()
    calli instance string() callvirt instance int32 [mscorlib]System.String::get_Length() conv.i8 call void Program::Show(string, int64)
    ldstr "stack around a loop" ldc.i4 10 call int64 Program::StackLoop(int32) call void Program::Show(string, int64)
    ldstr "switch 1" ldc.i4.1 call int64 Program::StackSwitch(int32) call void Program::Show(string, int64)
    ldstr "switch 2" ldc.i4.2 call int64 Program::StackSwitch(int32) call void Program::Show(string, int64)
    ldstr "switch -1" ldc.i4.m1 call int64 Program::StackSwitch(int32) call void Program::Show(string, int64)
    ldstr "snapshot" ldc.i8 50 call int64 Program::Snapshot(int64) call void Program::Show(string, int64)
    ldstr "leave" call int64 Program::LeaveEmptiesStack() call void Program::Show(string, int64)
    ldstr "open delegate to a virtual method" ldnull ldftn instance int32 [mscorlib]System.Object::GetHashCode()
    newobj instance void class [mscorlib]System.Func`2<object, int32>::.ctor(object, native int)
    ldc.i4 1234 box [mscorlib]System.Int32 callvirt instance !1 class [mscorlib]System.Func`2<object, int32>::Invoke(!0)
    conv.i8 call void Program::Show(string, int64)
    ldc.i4 42 ret
  }
}
