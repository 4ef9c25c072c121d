// A store to an initonly static from outside its static constructor is seen.
.assembly extern mscorlib {}
.assembly il_initonly {}

.class abstract sealed Settings extends [mscorlib]System.Object
{
  .field public static initonly int32 size
  .method static specialname rtspecialname void .cctor() { ldc.i4.1 stsfld int32 Settings::size ret }
}

.class abstract sealed Program extends [mscorlib]System.Object
{
  .method static void Show() noinlining { ldsfld int32 Settings::size call void [mscorlib]System.Console::WriteLine(int32) ret }

  .method static void Main()
  {
    .entrypoint
    call void Program::Show()
    ldc.i4.2 stsfld int32 Settings::size
    call void Program::Show()
    ret
  }
}
