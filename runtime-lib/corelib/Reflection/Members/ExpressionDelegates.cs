using System;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace Cilc;

internal static unsafe partial class Helpers
{
    /// <summary>What a gatherer calls: see <c>compiler/import/src/stubs/reflection.rs</c>.</summary>
    public static void CallWithList(object target, void** arguments, byte* result) =>
        Unsafe.As<ExpressionDelegate>(target).Call(arguments, result);
}

/// <summary>
/// The target of a delegate of any type that boxes its arguments for a handler. The interpreter of expression trees needs
/// these, and on CoreCLR emits their code.
/// </summary>
[OpenOnly]
internal sealed unsafe class ExpressionDelegate(Func<object?[], object?> handler, Signature signature)
{
    [Replace("System.Dynamic.Utils.DelegateHelpers")]
    private static Delegate CreateObjectArrayDelegate(Type type, Func<object?[], object?> handler)
    {
        MethodTable* table = NativeType.Of((RuntimeType)type).Table;
        MethodRecord* invoke = DelegateBinding.InvokeOf(table);
        var result = Unsafe.As<Delegate>(Helpers.AllocateObject(table));
        result._target = new ExpressionDelegate(handler, DelegateBinding.SignatureOf(invoke));
        result._methodPtr = invoke->Address(Entry.Gatherer);
        result._methodBase = RuntimeType.GetMethodBase((RuntimeType)type, invoke->Info)!;
        return result;
    }

    public void Call(void** arguments, byte* result)
    {
        RuntimeType[] parameters = signature._arguments;
        object?[] values = parameters.Length == 0 ? [] : new object?[parameters.Length];
        for (int i = 0; i < values.Length; i++)
        {
            NativeType type = NativeType.Of(parameters[i]);
            values[i] = Variables.Read(IsByRef(type) ? type.Element : type, ref *(byte*)arguments[i]);
        }

        object? returned;
        try
        {
            returned = handler(values);
        }
        finally
        {
            for (int i = 0; i < values.Length; i++)
            {
                if (IsByRef(NativeType.Of(parameters[i])))
                    Variables.WriteChecked(NativeType.Of(parameters[i]).Element, ref *(byte*)arguments[i], values[i]);
            }
        }
        if (result != null)
            Variables.WriteChecked(NativeType.Of(signature._returnTypeORfieldType), ref *result, returned);
    }

    private static bool IsByRef(NativeType type) => type.IsTypeDesc && type.Kind == CorElementType.ELEMENT_TYPE_BYREF;
}
