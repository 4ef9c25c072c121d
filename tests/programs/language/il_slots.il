// Direct calls of virtual methods: one that its own class overrides, and a base method that has an intrinsic override.
// Also the address of an interface method that has no one implementation.
// also: run-time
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

.class interface abstract IOpen { .method public virtual newslot instance void Open() { ret } }
.class interface abstract IPush implements IOpen { .method private virtual final instance void Push() { .override IOpen::Open ret } }
.class interface abstract IPull implements IOpen { .method private virtual final instance void Pull() { .override IOpen::Open ret } }
.class interface abstract IStuck implements IOpen { .method private virtual final abstract instance void Stuck() { .override IOpen::Open } }
.class Door extends [mscorlib]System.Object implements IPush { .method public specialname rtspecialname instance void .ctor() { ret } }
.class Swing extends Door implements IPull { .method public specialname rtspecialname instance void .ctor() { ret } }
.class Wall extends [mscorlib]System.Object implements IStuck { .method public specialname rtspecialname instance void .ctor() { ret } }

.method static void Bind(class IOpen target)
{
  .try {
    ldarg.0 dup ldvirtftn instance void IOpen::Open() newobj instance void [mscorlib]System.Action::.ctor(object, native int)
    call void [mscorlib]System.Console::WriteLine(object)
    leave Done
  }
  catch [mscorlib]System.Exception {
    callvirt instance class [mscorlib]System.Type [mscorlib]System.Object::GetType()
    call void [mscorlib]System.Console::WriteLine(object)
    leave Done
  }
  Done: ret
}

.method static void Main()
{
  .entrypoint
  newobj instance void Door::.ctor() call void Bind(class IOpen)
  newobj instance void Swing::.ctor() call void Bind(class IOpen)
  newobj instance void Wall::.ctor() call void Bind(class IOpen)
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
