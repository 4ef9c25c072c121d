using System;
using System.Globalization;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace Cilc;

internal static unsafe partial class Helpers
{
    /// <summary><c>Activator.CreateInstance&lt;T&gt;</c>, given code that makes a <c>T</c> with its constructor.</summary>
    public static T Construct<T>(delegate*<T> constructor) where T : allows ref struct
    {
        try
        {
            return constructor();
        }
        catch (Exception failure)
        {
            throw new TargetInvocationException(failure);
        }
    }
}

/// <summary>Runs the parameterless and static constructors of types that are only known at run time.</summary>
internal static unsafe class Activation
{
    private const string RuntimeTypeType = "System.RuntimeType";
    private const string UninitializedString = "Uninitialized Strings cannot be created.";

    /// <summary>For a type that has one.</summary>
    public static void* DefaultConstructor(NativeType type)
    {
        if (Intrinsics.IsOpen())
            return TypeMembers.DefaultConstructor(type);
        Demands.Activation();
        void* constructor = type.Record->DefaultConstructor;
        return constructor != null ? constructor : throw Unsupported.Unconstructed(type);
    }

    [Replace(RuntimeTypeType)]
    private static object? CreateInstanceDefaultCtor(RuntimeType exposed, bool publicOnly, bool wrapExceptions)
    {
        exposed.CreateInstanceCheckThis();
        NativeType type = NativeType.Of(exposed);
        if (Obstacle(type) is { } obstacle)
        {
            string message = SR.Format(SR.Activator_CannotCreateInstance, exposed, obstacle);
            throw exposed.IsDelegate() ? new ArgumentException(message) : new MissingMethodException(message);
        }
        if (type.IsByRefLike)
            throw new NotSupportedException(SR.NotSupported_ByRefLike);
        if (type.Table->IsNullable)
            return null;
        if (!type.Table->HasDefaultConstructor)
        {
            return type.IsValueType
                ? Objects.Allocate(type)
                : throw new MissingMethodException(SR.Format(SR.Activator_CannotCreateInstance, exposed, SR.Arg_NoDefCTorWithoutTypeName));
        }
        if (publicOnly && (type.Record->Flags & RecordFlags.HiddenDefaultConstructor) != 0)
            Helpers.ThrowNoDefaultConstructor(exposed);
        return Construct(type, wrapExceptions);
    }

    private static object Construct(NativeType type, bool wrapExceptions)
    {
        void* constructor = DefaultConstructor(type);
        object instance = Objects.Allocate(type);
        try
        {
            if (type.IsValueType)
                ((delegate*<ref byte, void>)constructor)(ref RuntimeHelpers.GetRawData(instance));
            else
                ((delegate*<object, void>)constructor)(instance);
        }
        catch (Exception failure) when (wrapExceptions)
        {
            throw new TargetInvocationException(failure);
        }
        return instance;
    }

    /// <summary>Choosing a constructor by its arguments is member reflection.</summary>
    [ClosedOnly, Replace(RuntimeTypeType)]
    private static object? CreateInstanceImpl(RuntimeType type, BindingFlags flags, Binder? binder,
        object?[]? arguments, CultureInfo? culture)
    {
        const BindingFlags Usual = BindingFlags.Public | BindingFlags.Instance;
        if (arguments is { Length: > 0 } || (flags & Usual) != Usual)
            throw Unsupported.Metadata(type);
        return CreateInstanceDefaultCtor(type, (flags & BindingFlags.NonPublic) == 0, (flags & BindingFlags.DoNotWrapExceptions) == 0);
    }

    [Replace(RuntimeTypeType)]
    private static object GetUninitializedObject(RuntimeType exposed)
    {
        Demands.Activation();
        NativeType type = NativeType.Of(exposed);
        if (Obstacle(type) is { } obstacle)
            throw exposed.IsAbstract ? new MemberAccessException(obstacle) : new ArgumentException(obstacle);
        if (type.ContainsGenericParameters)
            throw new MemberAccessException("Cannot create a type for which Type.ContainsGenericParameters is true.");
        if (type.IsByRefLike)
            throw new NotSupportedException(SR.NotSupported_ByRefLike);

        if (type.Table->IsNullable)
            type = type.Argument(0);
        for (MethodTable* ancestor = type.Table; ancestor != null; ancestor = ancestor->ParentMethodTable)
        {
            if ((new NativeType(ancestor).Record->Attributes & TypeAttributes.BeforeFieldInit) == 0)
                RunStaticConstructor(new(ancestor));
        }
        return Objects.Allocate(type);
    }

    /// <summary>Why there can be no instance of just this type, or null.</summary>
    private static string? Obstacle(NativeType type)
    {
        if (type.IsTypeDesc || type.IsArray || type.Kind == CorElementType.ELEMENT_TYPE_VOID || type.Exposed.IsDelegate())
            return SR.NotSupported_Type;
        if (type.Table->HasComponentSize)
            return UninitializedString;
        if (type.Table->IsInterface)
            return "Cannot create an instance of an interface.";
        if ((type.Record->Attributes & TypeAttributes.Abstract) != 0)
            return "Cannot create an abstract class.";
        return (type.Record->Attributes & TypeAttributes.Import) == 0 ? null : throw new PlatformNotSupportedException("COM is not supported");
    }

    private static void RunStaticConstructor(NativeType type)
    {
        if (Intrinsics.IsOpen())
            TypeMembers.RunStaticConstructor(type);
        else if (!type.IsTypeDesc && !type.IsArray && type.Record->Initializer != null)
            type.Record->Initializer();
    }

    [QCall]
    private static void ReflectionInvocation_RunClassConstructor(QCallTypeHandle type) => RunStaticConstructor(new((void*)type._handle));

    /// <summary>The input's initialiser has run before <c>Main</c>, but a library's waits for the first use of its code.</summary>
    [QCall]
    private static void ReflectionInvocation_RunModuleConstructor(QCallModule module)
    {
        if ((AssemblyRecord*)module._module != ProgramRecord.Current->EntryAssembly)
            RunStaticConstructor(NativeType.Of((*(RuntimeModule*)module._ptr).RuntimeType));
    }
}
