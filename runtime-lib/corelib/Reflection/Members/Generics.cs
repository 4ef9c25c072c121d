using System;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>Type parameters, and instantiating types and methods at run time.</summary>
[OpenOnly]
internal static unsafe class Generics
{
    private const string HandleType = "System.RuntimeTypeHandle";

    /// <summary>See <c>runtime-lib/dynamic/src/reflection/generics.rs</c>.</summary>
    private struct ParameterFacts
    {
        public int Position;
        public nint Method;
    }

    private static ParameterFacts Describe(RuntimeType parameter)
    {
        Failure.Check(DescribeParameter(parameter.m_handle, out ParameterFacts facts));
        return facts;
    }

    [Replace(HandleType)]
    private static int GetGenericVariableIndex(RuntimeType parameter) => Describe(parameter).Position;

    [Replace(HandleType)]
    private static IRuntimeMethodInfo? GetDeclaringMethodForGenericParameter(RuntimeType parameter) =>
        Describe(parameter).Method is not 0 and var method ? MethodRecord.Of(method)->Info : null;

    [Replace(HandleType)]
    private static Type[] GetConstraints(ref RuntimeTypeHandle parameter)
    {
        Failure.Check(ListConstraints(parameter.Value, out Words constraints));
        return constraints.TakeTypes<Type>();
    }

    [QCall]
    private static Interop.BOOL RuntimeTypeHandle_SatisfiesConstraints(QCallTypeHandle parameter, QCallTypeHandle owner,
        RuntimeMethodHandleInternal method, QCallTypeHandle argument)
    {
        Failure.Check(Accepts(parameter._handle, argument._handle, owner._handle, method.m_handle, out bool accepts));
        return accepts ? Interop.BOOL.TRUE : Interop.BOOL.FALSE;
    }

    [Replace(HandleType)]
    private static bool ContainsGenericVariables(RuntimeType type) => type.IsFunctionPointer
        ? Array.Exists(RuntimeTypeHandle.GetArgumentTypesFromFunctionPointer(type)!, part => part!.ContainsGenericParameters)
        : NativeType.Of(type).ContainsGenericParameters;

    /// <summary>Null for a type that is not generic.</summary>
    [Replace(HandleType)]
    private static RuntimeType[]? GetInstantiationInternal(ref RuntimeTypeHandle handle)
    {
        NativeType type = NativeType.Of(handle.GetRuntimeTypeChecked()!);
        if (type.IsTypeDesc || type.IsArray || type.Record->ArgumentCount == 0)
            return null;
        var arguments = new RuntimeType[type.Record->ArgumentCount];
        for (int i = 0; i < arguments.Length; i++)
            arguments[i] = type.Argument(i).Exposed;
        return arguments;
    }

    [QCall]
    private static void RuntimeTypeHandle_Instantiate(QCallTypeHandle generic, nint* arguments, int count,
        ObjectHandleOnStack result) =>
        *(RuntimeType*)result._ptr = Instantiate(generic._handle, new(arguments, count));

    [QCall]
    private static void RuntimeTypeHandle_CreateInstanceForAnotherGenericParameter(QCallTypeHandle sample, nint* arguments, int count,
        ObjectHandleOnStack result) =>
        *(object?*)result._ptr = Instantiate(sample._handle, new(arguments, count))
            .CreateInstanceDefaultCtor(publicOnly: false, wrapExceptions: false);

    private static RuntimeType Instantiate(nint generic, ReadOnlySpan<nint> arguments)
    {
        Failure.Check(InstantiateType(generic, in arguments, out void* type));
        return new NativeType(type).Exposed;
    }

    /// <summary>The same method of <paramref name="owner"/>, with these type arguments or, given none, its parameters.</summary>
    public static RuntimeMethodHandleInternal Instantiate(RuntimeMethodHandleInternal method, RuntimeType owner,
        RuntimeType[] arguments)
    {
        ReadOnlySpan<nint> handles = RuntimeTypeHandle.CopyRuntimeTypeHandles(arguments, out _);
        Failure.Check(InstantiateMethod(method.m_handle, owner.m_handle, in handles, out nint handle));
        return new(handle);
    }

    [RuntimeImport("cilc_parameter_describe")]
    private static extern Failure* DescribeParameter(nint parameter, out ParameterFacts facts);

    [RuntimeImport("cilc_parameter_constraints")]
    private static extern Failure* ListConstraints(nint parameter, out Words constraints);

    [RuntimeImport("cilc_parameter_accepts")]
    private static extern Failure* Accepts(nint parameter, nint argument, nint owner, nint method, out bool accepts);

    [RuntimeImport("cilc_type_instantiate")]
    private static extern Failure* InstantiateType(nint generic, in ReadOnlySpan<nint> arguments, out void* type);

    [RuntimeImport("cilc_method_instantiate")]
    private static extern Failure* InstantiateMethod(nint method, nint owner, in ReadOnlySpan<nint> arguments, out nint handle);
}
