using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static System.DelegateBindingFlags;

namespace Cilc;

/// <summary>
/// Makes delegates to methods that reflection has found, and finds a delegate's method. The fields are filled in as
/// compiled code does it (<c>compiler/import/src/emit/delegates.rs</c>), so delegates made either way are equal.
/// </summary>
[OpenOnly]
internal static unsafe class DelegateBinding
{
    private const string DelegateType = "System.Delegate";

    public static MethodRecord* InvokeOf(MethodTable* type)
    {
        nint handle = TypeMembers.GetFirstIntroducedMethod(new NativeType(type).Exposed).m_handle;
        while (handle != 0 && !MemoryMarshal.CreateReadOnlySpanFromNullTerminated(MethodRecord.Of(handle)->Name).SequenceEqual("Invoke"u8))
            handle = MethodRecord.Of(handle)->Next;
        return handle != 0 ? MethodRecord.Of(handle) : throw new MissingMethodException(new NativeType(type).Exposed.FullName, "Invoke");
    }

    [Replace(DelegateType)]
    private static void* GetInvokeMethod(MethodTable* type) => (void*)InvokeOf(type)->Handle;

    /// <summary>A delegate to native code is said to run its own <c>Invoke</c>.</summary>
    [Replace(DelegateType)]
    private static IRuntimeMethodInfo FindMethodHandle(Delegate self)
    {
        bool isNative = Unsafe.As<MulticastDelegate>(self).IsUnmanagedFunctionPtr();
        MethodRecord* method = isNative ? null : MethodRecord.At(self._methodPtrAux != 0 ? self._methodPtrAux : self._methodPtr);
        return (method != null ? method : InvokeOf(RuntimeHelpers.GetMethodTable(self)))->Info;
    }

    /// <summary>The constructor of a delegate, given the address of some code.</summary>
    public static Delegate Construct(NativeType type, object? target, nint code)
    {
        if (code == 0)
            throw new ArgumentNullException("method");
        var self = Unsafe.As<Delegate>(Helpers.AllocateObject(type.Table));
        MethodRecord* method = MethodRecord.At(code), invoke = InvokeOf(type.Table);
        if (method == null ? target == null : ParametersOf(method).Length == SignatureOf(invoke)._arguments.Length)
            Open(self, code);
        else if (method == null || method->IsStatic)
            (self._target, self._methodPtr) = (target!, code);
        else if (target == null)
            Helpers.ThrowNullDelegateTarget();
        else
            (self._target, self._methodPtr) = (target, method->Address(Entry.OnObject));
        return self;
    }

    /// <summary>As on CoreCLR, the search goes from the last method of a class to its first, and then on to its base class.</summary>
    [Replace(DelegateType)]
    private static bool BindToMethodName(Delegate self, object? target, RuntimeType owner, string name, DelegateBindingFlags flags)
    {
        const BindingFlags Declared =
            BindingFlags.DeclaredOnly | BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Static | BindingFlags.Instance;
        StringComparison comparison = (flags & CaselessMatching) != 0 ? StringComparison.OrdinalIgnoreCase : StringComparison.Ordinal;
        for (Type? type = owner; type != null; type = type.BaseType)
        {
            MethodInfo[] methods = type.GetMethods(Declared);
            for (int i = methods.Length - 1; i >= 0; i--)
            {
                if (methods[i].Name.Equals(name, comparison) && !methods[i].IsGenericMethod
                    && BindToMethodInfo(self, target, (RuntimeMethodInfo)methods[i], owner, flags))
                {
                    return true;
                }
            }
        }
        return false;
    }

    [Replace(DelegateType)]
    private static bool BindToMethodInfo(Delegate self, object? target, IRuntimeMethodInfo info, RuntimeType owner,
        DelegateBindingFlags flags)
    {
        MethodRecord* method = MethodRecord.Of(info);
        if (method->IsOpen)
            throw new ArgumentException(SR.Arg_DlgtTargMeth);
        if (!Suits(SignatureOf(InvokeOf(RuntimeHelpers.GetMethodTable(self))), method, target, flags, out bool isOpen))
            return false;

        if (isOpen)
        {
            Open(self, method->Address(Entry.Open));
            return true;
        }
        if (!method->IsStatic && method->Owner->IsNullable)
            throw new NotSupportedException();
        self._target = target!;
        self._methodPtr = target == null ? method->Address(Entry.Open) : method->CodeFor(target);
        return true;
    }

    private static void Open(Delegate self, nint code)
    {
        self._target = self;
        self._methodPtr = InvokeOf(RuntimeHelpers.GetMethodTable(self))->Address(Entry.Shift);
        self._methodPtrAux = code;
    }

    public static Signature SignatureOf(MethodRecord* method) => method->Resolver != 0
        ? DynamicMethods.ResolverOf(method)!.m_method.Signature
        : ((RuntimeMethodInfo)RuntimeType.GetMethodBase(method->DeclaringType, new RuntimeMethodHandleInternal(method->Handle))!).Signature;

    /// <summary>With <c>this</c> first, if the method has one.</summary>
    private static RuntimeType[] ParametersOf(MethodRecord* method)
    {
        RuntimeType[] declared = SignatureOf(method)._arguments;
        RuntimeType owner = method->DeclaringType;
        return method->IsStatic ? declared : [owner.IsValueType ? (RuntimeType)owner.MakeByRefType() : owner, .. declared];
    }

    /// <summary>An open delegate passes every argument. A closed one supplies the first itself.</summary>
    private static bool Suits(Signature invoke, MethodRecord* method, object? target, DelegateBindingFlags flags, out bool isOpen)
    {
        RuntimeType[] passed = invoke._arguments, taken = ParametersOf(method);
        isOpen = taken.Length == passed.Length;
        if ((flags & (method->IsStatic ? InstanceMethodOnly : StaticMethodOnly)) != 0
            || (flags & (isOpen ? ClosedDelegateOnly : OpenDelegateOnly)) != 0
            || (isOpen ? target != null : taken.Length != passed.Length + 1 || !CanCloseOver(target, taken[0], method, flags)))
        {
            return false;
        }
        bool isRelaxed = (flags & RelaxedSignature) != 0;
        for (int i = 0; i < passed.Length; i++)
        {
            if (!Converts(passed[i], taken[isOpen ? i : i + 1], isRelaxed))
                return false;
        }
        return Converts(SignatureOf(method)._returnTypeORfieldType, invoke._returnTypeORfieldType, isRelaxed);
    }

    private static bool CanCloseOver(object? target, RuntimeType first, MethodRecord* method, DelegateBindingFlags flags)
    {
        if (method->IsStatic && !NativeType.Of(first).IsReferenceType)
            return false;
        if (target == null)
            return (flags & NeverCloseOverNull) == 0;
        return (method->IsStatic ? first : method->DeclaringType).IsInstanceOfType(target);
    }

    /// <summary>Whether a value of one type passes for another without a change to its bits.</summary>
    private static bool Converts(RuntimeType source, RuntimeType destination, bool isRelaxed)
    {
        NativeType from = NativeType.Of(source), to = NativeType.Of(destination);
        if (from.Handle == to.Handle)
            return true;
        if (from.IsPrimitive && to.IsPrimitive)
            return from.Record->ElementType == to.Record->ElementType;
        bool areAlike = from.IsReferenceType || (from.Kind == CorElementType.ELEMENT_TYPE_PTR && to.IsTypeDesc);
        return isRelaxed && areAlike && RuntimeTypeHandle.CanCastTo(source, destination);
    }
}
