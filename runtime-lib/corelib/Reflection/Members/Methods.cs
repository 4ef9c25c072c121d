using System;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace Cilc;

internal static unsafe partial class Helpers
{
    /// <summary><c>ldtoken</c> of a method.</summary>
    public static RuntimeMethodHandle MethodHandleOf(void* handle) => new(new RuntimeMethodInfoStub(new((nint)handle), Arena.At((nint)handle)!));
}

/// <summary>
/// What a method handle can tell. Unlike CoreCLR's, each stands for one exact instantiation, and none for a stub, so
/// the framework's steps from shared code to an exact method change nothing.
/// </summary>
[OpenOnly]
internal static unsafe class Methods
{
    private const string HandleType = "System.RuntimeMethodHandle";

    [Replace(HandleType)]
    private static MethodAttributes GetAttributes(RuntimeMethodHandleInternal method) => MethodRecord.Of(method)->Attributes;

    [Replace(HandleType)]
    private static MethodImplAttributes GetImplAttributes(IRuntimeMethodInfo method) => MethodRecord.Of(method)->ImplAttributes;

    [Replace(HandleType)]
    private static MethodTable* GetMethodTable(RuntimeMethodHandleInternal method) => MethodRecord.Of(method)->Owner;

    [Replace(HandleType)]
    private static int GetSlot(RuntimeMethodHandleInternal method) => MethodRecord.Of(method)->Slot;

    [Replace(HandleType)]
    private static int GetMethodDef(RuntimeMethodHandleInternal method) => MethodRecord.Of(method)->Token;

    [Replace(HandleType)]
    private static void* GetUtf8NameInternal(RuntimeMethodHandleInternal method) => MethodRecord.Of(method)->Name;

    [Replace(HandleType)]
    private static bool IsConstructor(RuntimeMethodHandleInternal method) =>
        (MethodRecord.Of(method)->Attributes & MethodAttributes.RTSpecialName) != 0 && *MethodRecord.Of(method)->Name == '.';

    [Replace(HandleType)]
    private static bool HasMethodInstantiation(RuntimeMethodHandleInternal method) => MethodRecord.Of(method)->Arity != 0;

    [Replace(HandleType)]
    private static int GetGenericParameterCount(RuntimeMethodHandleInternal method) => MethodRecord.Of(method)->Arity;

    [Replace(HandleType)]
    private static bool IsGenericMethodDefinition(RuntimeMethodHandleInternal method) => MethodRecord.Of(method)->IsGenericDefinition;

    [Replace(HandleType)]
    private static bool IsDynamicMethod(RuntimeMethodHandleInternal method) => MethodRecord.Of(method)->Resolver != 0;

    [Replace(HandleType)]
    private static object? GetLoaderAllocatorInternal(RuntimeMethodHandleInternal method) => Arena.At(method.Value)?.Allocator;

    [QCall]
    private static Interop.BOOL RuntimeMethodHandle_GetIsCollectible(RuntimeMethodHandleInternal method) =>
        Arena.At(method.Value) != null ? Interop.BOOL.TRUE : Interop.BOOL.FALSE;

    [QCall]
    private static void RuntimeMethodHandle_GetMethodInstantiation(RuntimeMethodHandleInternal method, ObjectHandleOnStack result,
        Interop.BOOL asRuntimeTypes)
    {
        if (MethodRecord.Of(method)->Arity == 0)
            return;
        Failure.Check(TypeArguments(method.m_handle, out Words types));
        *(Type[]*)result._ptr = asRuntimeTypes != Interop.BOOL.FALSE ? types.TakeTypes<RuntimeType>() : types.TakeTypes<Type>();
    }

    /// <summary>The framework asks only for the basic format: <c>[Int32,T]</c>.</summary>
    [Replace(HandleType)]
    private static string ConstructInstantiation(IRuntimeMethodInfo method, TypeNameFormatFlags format)
    {
        string names = "";
        foreach (RuntimeType argument in RuntimeMethodHandle.GetMethodInstantiationInternal(method))
            names += (names.Length == 0 ? "[" : ",") + argument.Name;
        return names + "]";
    }

    [Replace(HandleType)]
    private static RuntimeMethodHandleInternal GetStubIfNeeded(RuntimeMethodHandleInternal method, RuntimeType owner,
        RuntimeType[]? arguments) =>
        arguments == null ? method : Generics.Instantiate(method, owner, arguments);

    [Replace(HandleType)]
    private static RuntimeMethodHandleInternal GetMethodFromCanonical(RuntimeMethodHandleInternal method, RuntimeType owner) =>
        Generics.Instantiate(method, owner, []);

    [Replace(HandleType)]
    private static IRuntimeMethodInfo StripMethodInstantiation(IRuntimeMethodInfo method) =>
        MethodRecord.Of(Generics.Instantiate(method.Value, MethodRecord.Of(method)->DeclaringType, []))->Info;

    [Replace(HandleType)]
    private static IRuntimeMethodInfo GetTypicalMethodDefinition(IRuntimeMethodInfo method)
    {
        RuntimeType owner = MethodRecord.Of(method)->DeclaringType;
        owner = owner.IsGenericType ? (RuntimeType)owner.GetGenericTypeDefinition() : owner;
        return MethodRecord.Of(Generics.Instantiate(method.Value, owner, []))->Info;
    }

    [Replace(HandleType)]
    private static bool IsTypicalMethodDefinition(IRuntimeMethodInfo method) =>
        GetTypicalMethodDefinition(method).Value.m_handle == method.Value.m_handle;

    [QCall]
    private static nint RuntimeMethodHandle_GetFunctionPointer(RuntimeMethodHandleInternal handle)
    {
        MethodRecord* method = MethodRecord.Of(handle);
        if (method->IsOpen)
        {
            throw new InvalidOperationException(
                "Could not execute the method because either the method itself or the containing type is not fully instantiated.");
        }
        return method->Address(Entry.FunctionPointer);
    }

    [QCall]
    private static void ReflectionInvocation_PrepareMethod(RuntimeMethodHandleInternal handle, nint* arguments, int count)
    {
        MethodRecord* method = MethodRecord.Of(handle);
        if ((method->Attributes & MethodAttributes.Abstract) != 0)
            throw new ArgumentException("Abstract methods cannot be prepared.");
        bool fits = arguments == null ? !method->IsOpen : count == method->Arity + method->DeclaringType.GetGenericArguments().Length;
        if (!fits)
            throw new ArgumentException("The given generic instantiation was invalid.");
        if (!method->IsOpen)
            ReflectionInvocation_CompileMethod(handle);
    }

    /// <summary>Compiles a method that was loaded or generated, and throws if it is invalid.</summary>
    [QCall]
    private static void ReflectionInvocation_CompileMethod(RuntimeMethodHandleInternal method)
    {
        if (Compile(method.m_handle) is not 0 and nint thrower)
            ((delegate*<void>)thrower)();
    }

    [RuntimeImport("cilc_method_compile")]
    private static extern nint Compile(nint handle);

    [RuntimeImport("cilc_method_type_arguments")]
    private static extern Failure* TypeArguments(nint method, out Words types);
}
