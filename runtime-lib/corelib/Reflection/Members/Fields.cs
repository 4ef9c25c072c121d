using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Cilc;

internal static unsafe partial class Helpers
{
    /// <summary><c>ldtoken</c> of a field.</summary>
    public static RuntimeFieldHandle FieldHandleOf(void* handle) => new(new RuntimeFieldInfoStub(new((nint)handle), Arena.At((nint)handle)!));
}

/// <summary>What a field handle can tell, and reading and writing fields.</summary>
[OpenOnly]
internal static unsafe class Fields
{
    private const string HandleType = "System.RuntimeFieldHandle";

    /// <summary>A field handle leads to this as a method handle does to its <see cref="MethodRecord"/>.</summary>
    private struct Record
    {
        // The `FieldFacts` of the Rust side.
        public MethodTable* Owner;
        public byte* Name;
        public int Token;
        public ushort Attributes;
        public bool IsThreadStatic;

        /// <summary>The field's location plus one, or zero if it has not been asked for.</summary>
        public nint Location;

        public readonly bool Has(FieldAttributes attribute) => ((FieldAttributes)Attributes & attribute) != 0;
    }

    private static Record* RecordOf(nint handle) => handle != 0 && *(Record**)handle != null ? *(Record**)handle : Attach(handle);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static Record* Attach(nint handle)
    {
        Record described = default;
        Failure.Check(Describe(handle, &described));
        var record = (Record*)Arena.AllocateBeside(handle, (nuint)sizeof(Record));
        *record = described;
        Interlocked.CompareExchange(ref *(nint*)handle, (nint)record, 0);
        return *(Record**)handle;
    }

    /// <summary>An offset from the first field, the address of a static, or the code that finds a thread static.</summary>
    private static nint Location(nint handle)
    {
        Record* field = RecordOf(handle);
        if (field->Location == 0)
        {
            Failure.Check(Locate(handle, out nint location));
            field->Location = location + 1;
        }
        return field->Location - 1;
    }

    /// <summary>The field itself. <paramref name="fields"/> is the start of the instance's, if it is not static.</summary>
    private static ref byte Variable(nint handle, ref byte fields)
    {
        Record* field = RecordOf(handle);
        if (field->IsThreadStatic)
            return ref ((delegate*<ref byte>)Location(handle))();
        return ref field->Has(FieldAttributes.Static) ? ref *(byte*)Location(handle) : ref Unsafe.Add(ref fields, Location(handle));
    }

    private static ref byte FieldsOf(object? instance) =>
        ref instance == null ? ref Unsafe.NullRef<byte>() : ref RuntimeHelpers.GetRawData(instance);

    private static ref byte FieldsOf(TypedReference instance) => ref new NativeType((void*)instance._type).IsValueType
        ? ref instance._value
        : ref FieldsOf(Unsafe.As<byte, object?>(ref instance._value));

    /// <summary>Runs the static constructor, and says whether it has finished.</summary>
    private static bool Initialize(Record* field)
    {
        try
        {
            return TypeMembers.RunStaticConstructor(new(field->Owner));
        }
        catch (TypeInitializationException failure)
        {
            throw new TargetInvocationException(failure);
        }
    }

    [Replace(HandleType)]
    private static object? GetValue(RtFieldInfo field, object? instance, RuntimeType type, RuntimeType owner, ref bool isInitialized)
    {
        // The importer folds String.Empty, so nothing ever stores it.
        if (owner == typeof(string) && field.Name == nameof(string.Empty))
            return string.Empty;
        isInitialized = isInitialized || Initialize(RecordOf(field.m_fieldHandle));
        return Variables.Read(NativeType.Of(type), ref Variable(field.m_fieldHandle, ref FieldsOf(instance)));
    }

    [Replace(HandleType)]
    private static void SetValue(RtFieldInfo field, object? instance, object? value, RuntimeType type, RuntimeType owner,
        ref bool isInitialized)
    {
        Record* record = RecordOf(field.m_fieldHandle);
        isInitialized = isInitialized || Initialize(record);
        if (isInitialized && record->Has(FieldAttributes.Static) && record->Has(FieldAttributes.InitOnly))
        {
            string name = owner.IsNested || owner.Namespace == null ? owner.Name : owner.Namespace + "." + owner.Name;
            throw new FieldAccessException(SR.Format(SR.RFLCT_CannotSetInitonlyStaticField, field.Name, name));
        }
        Variables.Write(NativeType.Of(type), ref Variable(field.m_fieldHandle, ref FieldsOf(instance)), value);
    }

    [Replace(HandleType)]
    private static object? GetValueDirect(RtFieldInfo field, RuntimeType type, TypedReference instance, RuntimeType owner)
    {
        CheckInstance(field, instance);
        if (field.IsStatic)
            return field.GetValue(null);
        return Variables.Read(NativeType.Of(type), ref Variable(field.m_fieldHandle, ref FieldsOf(instance)));
    }

    [Replace(HandleType)]
    private static void SetValueDirect(RtFieldInfo field, RuntimeType type, TypedReference instance, object? value, RuntimeType owner)
    {
        CheckInstance(field, instance);
        if (field.IsStatic || !new NativeType((void*)instance._type).IsValueType)
        {
            field.SetValue(TypedReference.ToObject(instance), value);
            return;
        }
        if (value != null)
            type.CheckValue(ref value);
        Variables.Write(NativeType.Of(type), ref Variable(field.m_fieldHandle, ref instance._value), value);
    }

    private static void CheckInstance(RtFieldInfo field, TypedReference instance)
    {
        if (field.IsStatic)
            return;
        if (!field.m_declaringType.IsAssignableFrom(TypedReference.GetTargetType(instance)))
            throw new ArgumentException("Object type cannot be converted to target type.");
        if (Unsafe.IsNullRef(ref FieldsOf(instance)))
            FieldAccessor.ThrowHelperTargetException();
    }

    /// <summary>The framework's own way to static fields expects a struct to be boxed, as CoreCLR keeps it.</summary>
    [Replace(HandleType)]
    private static bool IsFastPathSupported(RtFieldInfo field) => !field.IsStatic;

    [Replace(HandleType)]
    private static int GetInstanceFieldOffset(RtFieldInfo field) => (int)Location(field.m_fieldHandle);

    [Replace(HandleType)]
    private static nint GetStaticFieldAddress(RtFieldInfo field) => Location(field.m_fieldHandle);

    [Replace(HandleType)]
    private static ref byte GetFieldDataReference(object target, RuntimeFieldInfo field) =>
        ref Variable(((RtFieldInfo)field).m_fieldHandle, ref FieldsOf(target));

    [Replace(HandleType)]
    private static bool GetRVAFieldInfo(RuntimeFieldHandleInternal field, out void* address, out uint size)
    {
        Failure.Check(Data(field.m_handle, out Blob data));
        address = data.Start;
        size = (uint)data.Length;
        return !data.IsEmpty;
    }

    [Replace(HandleType)]
    private static void* GetUtf8NameInternal(RuntimeFieldHandleInternal field) => RecordOf(field.m_handle)->Name;

    [Replace(HandleType)]
    private static FieldAttributes GetAttributes(RuntimeFieldHandleInternal field) =>
        (FieldAttributes)RecordOf(field.m_handle)->Attributes;

    [Replace(HandleType)]
    private static MethodTable* GetApproxDeclaringMethodTable(RuntimeFieldHandleInternal field) => RecordOf(field.m_handle)->Owner;

    [Replace(HandleType)]
    private static int GetToken(nint field) => RecordOf(field)->Token;

    // No two instantiations share a field handle.

    [Replace(HandleType)]
    private static RuntimeFieldHandleInternal GetStaticFieldForGenericType(RuntimeFieldHandleInternal field, MethodTable* owner) =>
        field;

    [Replace(HandleType)]
    private static bool AcquiresContextFromThis(RuntimeFieldHandleInternal field) => false;

    [Replace("System.RuntimeTypeHandle")]
    private static bool CompareCanonicalHandles(RuntimeType left, RuntimeType right) => left == right;

    [Replace(HandleType)]
    private static LoaderAllocator? GetLoaderAllocatorInternal(RuntimeFieldHandleInternal field) => Arena.At(field.Value)?.Allocator;

    [RuntimeImport("cilc_field_describe")]
    private static extern Failure* Describe(nint field, Record* facts);

    [RuntimeImport("cilc_field_location")]
    private static extern Failure* Locate(nint field, out nint location);

    [RuntimeImport("cilc_field_data")]
    private static extern Failure* Data(nint field, out Blob data);
}
