// Tail calls with stack arguments between ahead-of-time and run-time code, in constant stack, and an exception from the
// last of them. Such calls make every managed function pop its own arguments. Late`1 is only instantiated at run time.
.assembly extern mscorlib {}
.assembly mixed_tail_calls {}

.class abstract Link extends [mscorlib]System.Object
{
  .method specialname rtspecialname instance void .ctor() { ret }
  .method public abstract virtual newslot instance int64 Few(int64 left, int64 sum) {}
  .method public abstract virtual newslot instance int64 Many(int64 left, int64 a, int64 b, int64 c, int64 d, int64 e, int64 f, int64 g, int64 step, int64 sum) {}
}

.class Late`1<T> extends Link
{
  .method public specialname rtspecialname instance void .ctor() { ret }

  .method public virtual instance int64 Few(int64 left, int64 sum)
  {
    .maxstack 12
    ldarg.0 ldarg left
    ldc.i8 1 ldc.i8 2 ldc.i8 3 ldc.i8 4 ldc.i8 5 ldc.i8 6 ldc.i8 7 ldc.i8 100
    ldarg sum
    tail. call int64 Program::Many(class Link, int64, int64, int64, int64, int64, int64, int64, int64, int64, int64)
    ret
  }

  .method public virtual instance int64 Many(int64 left, int64 a, int64 b, int64 c, int64 d, int64 e, int64 f, int64 g, int64 step, int64 sum)
  {
    ldarg.0 ldarg left
    ldarg sum ldarg step add
    tail. call int64 Program::Few(class Link, int64, int64)
    ret
  }
}

.class Program extends [mscorlib]System.Object
{
  // Counts down to zero. Below that, it divides by zero.
  .method public static int64 Few(class Link link, int64 left, int64 sum) noinlining
  {
    ldarg left ldc.i8 0 bgt again
    ldarg sum ldarg left ldc.i8 1 add div
    ret
  again:
    ldarg link ldarg left ldc.i8 2 sub ldarg sum
    tail. callvirt instance int64 Link::Few(int64, int64)
    ret
  }

  .method public static int64 Many(class Link link, int64 left, int64 a, int64 b, int64 c, int64 d, int64 e, int64 f, int64 g, int64 step, int64 sum) noinlining
  {
    .maxstack 12
    ldarg link ldarg left
    ldc.i8 0 dup dup dup dup dup dup
    ldarg step ldarg g add
    ldarg sum
    tail. callvirt instance int64 Link::Many(int64, int64, int64, int64, int64, int64, int64, int64, int64, int64)
    ret
  }

  .method static void Main()
  {
    .entrypoint
    .locals init (class Link link)
    ldstr "Late`1" ldstr "[System.Guid]" call string [mscorlib]System.String::Concat(string, string)
    call class [mscorlib]System.Type [mscorlib]System.Type::GetType(string)
    call object [mscorlib]System.Activator::CreateInstance(class [mscorlib]System.Type)
    castclass Link stloc link

    ldloc link ldc.i8 2000000 ldc.i8 0 callvirt instance int64 Link::Few(int64, int64)
    call void [mscorlib]System.Console::WriteLine(int64)
    .try
    {
      ldloc link ldc.i8 11 ldc.i8 0 callvirt instance int64 Link::Few(int64, int64)
      pop leave done
    }
    catch [mscorlib]System.DivideByZeroException
    {
      callvirt instance string [mscorlib]System.Exception::get_Message()
      call void [mscorlib]System.Console::WriteLine(string)
      leave done
    }
  done:
    ldloc link ldc.i8 10 ldc.i8 1 call int64 Program::Few(class Link, int64, int64)
    call void [mscorlib]System.Console::WriteLine(int64)
    ret
  }
}
