// Direct calls of virtual methods: one that its own class overrides, and a base method that has an intrinsic override.
.assembly extern mscorlib {}
.assembly il_slots {}

.class Forwarder extends [mscorlib]System.Object
{
  .method public specialname rtspecialname instance void .ctor() { ret }
  .method public virtual newslot instance string Old() { ldstr "old" ret }
  .method public virtual newslot instance string New() { .override Forwarder::Old ldstr "new" ret }
}

.class Derived extends Forwarder
{
  .method public specialname rtspecialname instance void .ctor() { ret }
  .method public virtual instance string New() { ldstr "derived" ret }
}

.method static void Main()
{
  .entrypoint
  newobj instance void Derived::.ctor() callvirt instance string Forwarder::Old()
  call void [mscorlib]System.Console::WriteLine(string)
  newobj instance void Derived::.ctor() call instance string Forwarder::Old()
  call void [mscorlib]System.Console::WriteLine(string)
  newobj instance void Derived::.ctor() ldftn instance string Forwarder::Old() calli instance string()
  call void [mscorlib]System.Console::WriteLine(string)
  .try {
    ldtoken Derived call class [mscorlib]System.Type [mscorlib]System.Type::GetTypeFromHandle(valuetype [mscorlib]System.RuntimeTypeHandle)
    call instance valuetype [mscorlib]System.RuntimeTypeHandle [mscorlib]System.Type::get_TypeHandle() pop
    leave Done
  }
  catch [mscorlib]System.NotSupportedException { pop ldstr "not supported" call void [mscorlib]System.Console::WriteLine(string) leave Done }
  Done: ret
}
