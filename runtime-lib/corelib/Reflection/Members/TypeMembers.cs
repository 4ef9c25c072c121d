using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using static System.Reflection.CorElementType;

namespace Cilc;

/// <summary>The members, interfaces and slots of a type, from which the framework's <c>RuntimeTypeCache</c> fills itself.</summary>
[OpenOnly]
internal static unsafe class TypeMembers
{
    private const string HandleType = "System.RuntimeTypeHandle";

    /// <summary>What an open program adds to a <see cref="TypeCache"/>. Null and -1 stand for what has not been asked.</summary>
    private sealed class Known
    {
        public RuntimeType.RuntimeTypeCache? Framework;
        public nint FirstMethod = -1;
        public nint SlotCount = -1;
        public nint DefaultConstructor = -1;
        public StrongBox<Initializer>? Initializer;
    }

    /// <summary>See <c>runtime-lib/dynamic/src/reflection/types.rs</c>.</summary>
    private struct Initializer
    {
        public delegate*<void> Code;
        public StaticState* State;
    }

    private static Known KnownOf(RuntimeType type)
    {
        ref object? known = ref TypeCache.Of(type).Members;
        return Unsafe.As<Known>(known ?? Interlocked.CompareExchange(ref known, new Known(), null) ?? known);
    }

    [Replace("System.RuntimeType", "get_Cache")]
    private static RuntimeType.RuntimeTypeCache Cache(RuntimeType type)
    {
        ref RuntimeType.RuntimeTypeCache? cache = ref KnownOf(type).Framework;
        return cache ?? Interlocked.CompareExchange(ref cache, new(type), null) ?? cache;
    }

    [Replace("System.RuntimeType")]
    private static void ClearCache(RuntimeType type) => KnownOf(type).Framework = null;

    /// <summary>Says whether the constructor has finished, which it has not if this thread is running it.</summary>
    public static bool RunStaticConstructor(NativeType type)
    {
        Known known = KnownOf(type.Exposed);
        if (known.Initializer == null)
        {
            Failure.Check(FindInitializer(type.Handle, out Initializer found));
            known.Initializer = new(found);
        }
        Initializer initializer = known.Initializer.Value;
        if (initializer.Code != null && Volatile.Read(ref initializer.State->Pending) != 0)
            initializer.Code();
        return initializer.Code == null || initializer.State->Pending == 0;
    }

    /// <summary>Null if the type has none.</summary>
    public static void* DefaultConstructor(NativeType type)
    {
        Known known = KnownOf(type.Exposed);
        if (known.DefaultConstructor < 0)
            Failure.Check(FindDefaultConstructor(type.Handle, out known.DefaultConstructor));
        return (void*)known.DefaultConstructor;
    }

    [Replace(HandleType)]
    public static RuntimeMethodHandleInternal GetFirstIntroducedMethod(RuntimeType type)
    {
        Known known = KnownOf(type);
        if (Volatile.Read(ref known.FirstMethod) < 0)
        {
            Failure.Check(ListMethods(type.m_handle, out Words listed));
            nint[] methods = listed.Take();
            for (int i = 1; i < methods.Length; i++)
                MethodRecord.Of(methods[i - 1])->Next = methods[i];
            Volatile.Write(ref known.FirstMethod, methods.Length == 0 ? 0 : methods[0]);
        }
        return new(known.FirstMethod);
    }

    [Replace(HandleType)]
    private static void GetNextIntroducedMethod(ref RuntimeMethodHandleInternal method) => method = new(MethodRecord.Of(method)->Next);

    /// <summary>The framework would ask for a record of every method, and containers and serialisers want only constructors.</summary>
    [Replace("System.RuntimeType+RuntimeTypeCache+MemberInfoCache`1")]
    private static RuntimeConstructorInfo[] PopulateConstructors<T>(
        RuntimeType.RuntimeTypeCache.MemberInfoCache<T> cache, RuntimeType.RuntimeTypeCache.Filter filter) where T : MemberInfo
    {
        RuntimeType type = cache.ReflectedType;
        Failure.Check(ListConstructors(type.m_handle, out Words listed));
        nint[] handles = listed.Take();
        var found = new RuntimeConstructorInfo[handles.Length];
        int count = 0;
        foreach (nint handle in handles)
        {
            MethodRecord* method = MethodRecord.Of(handle);
            if (filter.RequiresStringComparison() && !filter.Match(new MdUtf8String(method->Name)))
                continue;
            bool isPublic = (method->Attributes & MethodAttributes.MemberAccessMask) == MethodAttributes.Public;
            BindingFlags binding = RuntimeType.FilterPreCalculate(isPublic, isInherited: false, method->IsStatic);
            found[count++] = new(new(handle), type, cache.m_runtimeTypeCache, method->Attributes, binding);
        }
        Array.Resize(ref found, count);
        return found;
    }

    [Replace(HandleType)]
    private static bool GetFields(RuntimeType type, Span<nint> buffer, out int count)
    {
        Failure.Check(ListFields(type.m_handle, out Words listed));
        nint[] fields = listed.Take();
        count = fields.Length;
        return fields.AsSpan().TryCopyTo(buffer);
    }

    [Replace(HandleType)]
    private static Type[] GetInterfaces(RuntimeType type)
    {
        Failure.Check(ListInterfaces(type.m_handle, out Words interfaces));
        return interfaces.TakeTypes<Type>();
    }

    [Replace(HandleType, "GetNumVirtuals")]
    [Replace(HandleType, "GetNumVirtualsAndStaticVirtuals")]
    private static int SlotCount(RuntimeType type)
    {
        Known known = KnownOf(type);
        if (known.SlotCount < 0)
            Failure.Check(CountSlots(type.m_handle, out known.SlotCount));
        return (int)known.SlotCount;
    }

    [QCall]
    private static nint RuntimeTypeHandle_GetMethodAt(MethodTable* type, int slot)
    {
        Failure.Check(MethodAt(type, slot, out nint method));
        return method != 0 ? method : throw new ArgumentException(SR.Arg_ArgumentOutOfRangeException);
    }

    [QCall]
    private static void RuntimeTypeHandle_VerifyInterfaceIsImplemented(QCallTypeHandle classHandle, QCallTypeHandle interfaceHandle)
    {
        NativeType type = new((void*)classHandle._handle), wanted = new((void*)interfaceHandle._handle);
        if (type.IsTypeDesc)
            throw new ArgumentException("Interface not found.");
        if (type.Table->IsInterface)
            throw new ArgumentException("'this' type cannot be an interface itself.");
        if (wanted.IsTypeDesc || !wanted.Table->IsInterface)
            throw new ArgumentException("Type passed must be an interface.");
        if (!RuntimeTypeHandle.CanCastTo(type.Exposed, wanted.Exposed))
            throw new ArgumentException("Interface not found.");
    }

    [QCall]
    private static RuntimeMethodHandleInternal RuntimeTypeHandle_GetInterfaceMethodImplementation(QCallTypeHandle type,
        QCallTypeHandle owner, RuntimeMethodHandleInternal declared)
    {
        Failure.Check(Implementation(type._handle, declared.m_handle, out nint method));
        return new(method);
    }

    [Replace(HandleType)]
    private static void* GetUtf8NameInternal(MethodTable* type) => new NativeType(type).Record->Name;

    [QCall]
    private static int MdUtf8String_EqualsCaseInsensitive(byte* left, byte* right, int length)
    {
        System.Text.Encoding utf8 = System.Text.Encoding.UTF8;
        return utf8.GetString(left, length).Equals(utf8.GetString(right, length), StringComparison.OrdinalIgnoreCase) ? 1 : 0;
    }

    [Replace(HandleType)]
    private static Type[] GetArgumentTypesFromFunctionPointer(RuntimeType type)
    {
        Failure.Check(DescribeFunctionPointer(type.m_handle, out _, out Words parts));
        return parts.TakeTypes<Type>();
    }

    [Replace(HandleType)]
    private static bool IsUnmanagedFunctionPointer(RuntimeType type)
    {
        if (NativeType.Of(type).Kind != ELEMENT_TYPE_FNPTR)
            return false;
        Failure.Check(DescribeFunctionPointer(type.m_handle, out bool isUnmanaged, out Words parts));
        parts.Take();
        return isUnmanaged;
    }

    [QCall]
    private static void ReflectionInvocation_GetGuid(MethodTable* table, Guid* result)
    {
        if (new NativeType(table).Exposed.GetCustomAttributes(typeof(GuidAttribute), false) is [GuidAttribute attribute, ..])
        {
            *result = new Guid(attribute.Value);
            return;
        }
        Failure.Check(DefaultGuid(table, out Words guid));
        *result = new Guid(MemoryMarshal.AsBytes<nint>(new ReadOnlySpan<nint>(guid.Take())));
    }

    [RuntimeImport("cilc_type_methods")]
    private static extern Failure* ListMethods(nint type, out Words methods);

    [RuntimeImport("cilc_type_constructors")]
    private static extern Failure* ListConstructors(nint type, out Words constructors);

    [RuntimeImport("cilc_type_fields")]
    private static extern Failure* ListFields(nint type, out Words fields);

    [RuntimeImport("cilc_type_interfaces")]
    private static extern Failure* ListInterfaces(nint type, out Words interfaces);

    [RuntimeImport("cilc_type_slot_count")]
    private static extern Failure* CountSlots(nint type, out nint count);

    [RuntimeImport("cilc_type_method_at")]
    private static extern Failure* MethodAt(MethodTable* type, nint slot, out nint method);

    [RuntimeImport("cilc_type_implementation")]
    private static extern Failure* Implementation(nint type, nint declared, out nint method);

    [RuntimeImport("cilc_type_initializer")]
    private static extern Failure* FindInitializer(void* type, out Initializer initializer);

    [RuntimeImport("cilc_type_default_constructor")]
    private static extern Failure* FindDefaultConstructor(void* type, out nint code);

    [RuntimeImport("cilc_type_function_pointer")]
    private static extern Failure* DescribeFunctionPointer(nint type, out bool isUnmanaged, out Words parts);

    [RuntimeImport("cilc_type_default_guid")]
    private static extern Failure* DefaultGuid(MethodTable* type, out Words guid);
}
