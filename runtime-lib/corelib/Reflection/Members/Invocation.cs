using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using static System.Reflection.CorElementType;

namespace Cilc;

/// <summary>
/// Calls a method once the framework has checked and converted the arguments, and listed their addresses. The call
/// itself is made by an invoker: <c>compiler/import/src/stubs/reflection.rs</c>.
/// </summary>
[OpenOnly]
internal static unsafe class Invocation
{
    [Replace("System.RuntimeMethodHandle")]
    public static object? InvokeMethod(object? target, void** arguments, Signature signature, bool isConstructor)
    {
        MethodRecord* method = MethodRecord.Of(signature._pMethod);
        if (isConstructor)
            return Construct(method, arguments, signature._arguments.Length);

        NativeType result = NativeType.Of(signature._returnTypeORfieldType);
        if (method->IsStatic)
            return Call(method, method->Address(Entry.Direct), ref Unsafe.NullRef<byte>(), arguments, result);
        if (method->Owner->IsValueType)
        {
            // A boxed Nullable<T> is a box of T.
            object box = method->Owner->IsNullable ? RuntimeMethodHandle.ReboxToNullable(target!, method->DeclaringType) : target!;
            return Call(method, method->Address(Entry.Direct), ref RuntimeHelpers.GetRawData(box), arguments, result);
        }
        if (target is Delegate callee && method->Handle == DelegateBinding.InvokeOf(RuntimeHelpers.GetMethodTable(callee))->Handle)
            return Call(method, callee._methodPtr, ref AsThis(callee._target), arguments, result);
        // The constructors of strings make new ones, and leave `this` as it is.
        if (target is string && RuntimeMethodHandle.IsConstructor(signature._pMethod))
            return null;
        return Call(method, method->CodeFor(target!), ref AsThis(target), arguments, result);
    }

    private static object Construct(MethodRecord* constructor, void** arguments, int count)
    {
        NativeType type = new(constructor->Owner);
        if (type.IsArray)
            return ConstructArray(type, (int**)arguments, count);
        if (type.Table->HasComponentSize)
            return Call(constructor, constructor->Address(Entry.Direct), ref Unsafe.NullRef<byte>(), arguments, type)!;
        if (type.Table->ParentMethodTable == Intrinsics.MethodTableOf<MulticastDelegate>())
            return DelegateBinding.Construct(type, *(object?*)arguments[0], *(nint*)arguments[1]);

        object instance = Helpers.AllocateObject(type.Table);
        ref byte self = ref type.IsValueType ? ref RuntimeHelpers.GetRawData(instance) : ref AsThis(instance);
        Run(constructor, constructor->Address(Entry.Direct), ref self, arguments, ref Unsafe.NullRef<byte>());
        return RuntimeMethodHandle.ReboxFromNullable(instance)!;
    }

    /// <summary>A vector that is given several lengths is filled with vectors.</summary>
    private static Array ConstructArray(NativeType type, int** arguments, int count)
    {
        if (!type.IsVector)
        {
            int* numbers = stackalloc int[count];
            for (int i = 0; i < count; i++)
                numbers[i] = *arguments[i];
            return Helpers.NewMultiDimensionalArray(type.Table, count, numbers);
        }
        Array vector = Arrays.NewVector(type, *arguments[0]);
        for (int i = 0; count > 1 && i < vector.Length; i++)
            Unsafe.As<object[]>(vector)[i] = ConstructArray(type.Element, arguments + 1, count - 1);
        return vector;
    }

    /// <summary>Gives the result as an object.</summary>
    private static object? Call(MethodRecord* method, nint code, ref byte self, void** arguments, NativeType result)
    {
        if (result.IsValueType && result.Kind != ELEMENT_TYPE_VOID)
        {
            object box = Helpers.AllocateObject(result.Table);
            Run(method, code, ref self, arguments, ref RuntimeHelpers.GetRawData(box));
            return RuntimeMethodHandle.ReboxFromNullable(box);
        }

        // The stack is scanned conservatively, so this word keeps alive whatever it points to or into.
        byte* word = null;
        Run(method, code, ref self, arguments, ref *(byte*)&word);
        if (!result.IsTypeDesc)
            return *(object?*)&word;
        if (result.Kind != ELEMENT_TYPE_BYREF)
            return Variables.Read(result, ref *(byte*)&word);
        return word != null
            ? Variables.Read(result.Element, ref *word)
            : throw new NullReferenceException(SR.NullReference_InvokeNullRefReturned);
    }

    private static void Run(MethodRecord* method, nint code, ref byte self, void** arguments, ref byte result) =>
        ((delegate*<void*, ref byte, void**, ref byte, void>)method->Address(Entry.Invoker))((void*)code, ref self, arguments, ref result);

    /// <summary>An invoker takes an object as the address of its first byte.</summary>
    private static ref byte AsThis(object? target) => ref **(byte**)&target;

    [QCall]
    private static void RuntimeTypeHandle_InternalAlloc(MethodTable* type, ObjectHandleOnStack result) =>
        *(object*)result._ptr = Helpers.AllocateObject(type);

    [Replace("System.RuntimeTypeHandle")]
    private static object InternalAllocNoChecks(MethodTable* type) => Helpers.AllocateObject(type);
}
