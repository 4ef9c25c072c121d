// The refused layouts that C# cannot declare.
.assembly extern System.Runtime {}
.assembly extern System.Console {}
.assembly il_layouts {}

.class sequential sealed Packed extends [System.Runtime]System.ValueType { .pack 256 .field int32 number }
.class explicit sealed Unplaced extends [System.Runtime]System.ValueType { .field [0] int32 placed .field int32 number }
.class HoldsSpan extends [System.Runtime]System.Object { .field valuetype [System.Runtime]System.Span`1<int32> span }
.class sequential sealed HoldsByRef extends [System.Runtime]System.ValueType { .field int32& number }
.class StaticSpan extends [System.Runtime]System.Object { .field static valuetype [System.Runtime]System.Span`1<int32> span }
.class sealed TwoValues extends [System.Runtime]System.Enum
{
  .field public specialname rtspecialname int32 value__
  .field public int32 other
}
.class sequential sealed NoElements extends [System.Runtime]System.ValueType
{
  .custom instance void [System.Runtime]System.Runtime.CompilerServices.InlineArrayAttribute::.ctor(int32) = (01 00 00 00 00 00 00 00)
  .field int32 element
}
.class sequential sealed TwoElements extends [System.Runtime]System.ValueType
{
  .custom instance void [System.Runtime]System.Runtime.CompilerServices.InlineArrayAttribute::.ctor(int32) = (01 00 02 00 00 00 00 00)
  .field int32 first
  .field int32 second
}
.class explicit sealed PlacedElement extends [System.Runtime]System.ValueType
{
  .custom instance void [System.Runtime]System.Runtime.CompilerServices.InlineArrayAttribute::.ctor(int32) = (01 00 02 00 00 00 00 00)
  .field [0] int32 element
}

.class abstract sealed Program extends [System.Runtime]System.Object
{
  .method static void NamePacked() { ldtoken Packed call void Program::Loaded(valuetype [System.Runtime]System.RuntimeTypeHandle) ret }
  .method static void NameUnplaced() { ldtoken Unplaced call void Program::Loaded(valuetype [System.Runtime]System.RuntimeTypeHandle) ret }
  .method static void NameHoldsSpan() { ldtoken HoldsSpan call void Program::Loaded(valuetype [System.Runtime]System.RuntimeTypeHandle) ret }
  .method static void NameHoldsByRef() { ldtoken HoldsByRef call void Program::Loaded(valuetype [System.Runtime]System.RuntimeTypeHandle) ret }
  .method static void NameStaticSpan() { ldtoken StaticSpan call void Program::Loaded(valuetype [System.Runtime]System.RuntimeTypeHandle) ret }
  .method static void NameTwoValues() { ldtoken TwoValues call void Program::Loaded(valuetype [System.Runtime]System.RuntimeTypeHandle) ret }
  .method static void NameNoElements() { ldtoken NoElements call void Program::Loaded(valuetype [System.Runtime]System.RuntimeTypeHandle) ret }
  .method static void NameTwoElements() { ldtoken TwoElements call void Program::Loaded(valuetype [System.Runtime]System.RuntimeTypeHandle) ret }
  .method static void NamePlacedElement() { ldtoken PlacedElement call void Program::Loaded(valuetype [System.Runtime]System.RuntimeTypeHandle) ret }

  .method static void Loaded(valuetype [System.Runtime]System.RuntimeTypeHandle handle) noinlining
  {
    ldstr "loaded" call void [System.Console]System.Console::WriteLine(string)
    ret
  }

  .method static void Try(native int use) noinlining
  {
    .try { ldarg.0 calli void() leave done }
    catch [System.Runtime]System.TypeLoadException
    {
      callvirt instance string [System.Runtime]System.Exception::get_Message()
      call void [System.Console]System.Console::WriteLine(string)
      leave done
    }
    done: ret
  }

  .method static void Main()
  {
    .entrypoint
    ldftn void Program::NamePacked() call void Program::Try(native int)
    ldftn void Program::NameUnplaced() call void Program::Try(native int)
    ldftn void Program::NameHoldsSpan() call void Program::Try(native int)
    ldftn void Program::NameHoldsByRef() call void Program::Try(native int)
    ldftn void Program::NameStaticSpan() call void Program::Try(native int)
    ldftn void Program::NameTwoValues() call void Program::Try(native int)
    ldftn void Program::NameNoElements() call void Program::Try(native int)
    ldftn void Program::NameTwoElements() call void Program::Try(native int)
    ldftn void Program::NamePlacedElement() call void Program::Try(native int)
    ret
  }
}
