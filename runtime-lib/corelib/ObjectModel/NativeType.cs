using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using static System.Reflection.CorElementType;

namespace Cilc;

/// <summary>A type handle: the address of a method table, or the tagged address of a type descriptor.</summary>
internal readonly unsafe struct NativeType(void* handle)
{
    public readonly void* Handle = handle;

    public static NativeType Of(RuntimeType type) => new((void*)type.m_handle);

    public static NativeType OfInstance(object instance) => new(RuntimeHelpers.GetMethodTable(instance));

    public RuntimeType Exposed => RuntimeTypeHandle.GetRuntimeTypeFromHandle((nint)Handle)!;

    /// <summary>True for pointers, byrefs, function pointers and generic parameters, which have no method table.</summary>
    public bool IsTypeDesc => ((nuint)Handle & AbiLayout.TypeDescTag) != 0;

    public MethodTable* Table => (MethodTable*)Handle;

    public MethodTableRecord* FullTable => (MethodTableRecord*)Handle;

    public TypeDescRecord* Desc => (TypeDescRecord*)((byte*)Handle - AbiLayout.TypeDescTag);

    /// <summary>Not for a type that <see cref="HasElement"/>.</summary>
    public TypeRecord* Record => IsTypeDesc ? Desc->Record : FullTable->Record;

    /// <summary>How the framework classifies the type: every class is <c>CLASS</c>, and an enum is <c>VALUETYPE</c>.</summary>
    public CorElementType Kind
    {
        get
        {
            if (IsTypeDesc)
                return (CorElementType)Desc->ElementType;
            if (Table->IsArray)
                return IsVector ? ELEMENT_TYPE_SZARRAY : ELEMENT_TYPE_ARRAY;
            if (Table->IsTruePrimitive)
                return Record->ElementType;
            return Table->IsValueType ? ELEMENT_TYPE_VALUETYPE : ELEMENT_TYPE_CLASS;
        }
    }

    public bool IsArray => !IsTypeDesc && Table->IsArray;

    public bool IsVector => !IsTypeDesc && (Table->Flags & TypeFlags.CategoryMask) == TypeFlags.Vector;

    public bool IsValueType => !IsTypeDesc && Table->IsValueType;

    public bool IsReferenceType => !IsTypeDesc && !Table->IsValueType;

    /// <summary>True for enums too.</summary>
    public bool IsPrimitive => !IsTypeDesc && Table->IsPrimitive;

    public bool IsByRefLike => !IsTypeDesc && Table->IsByRefLike;

    public bool IsGenericParameter => Kind is ELEMENT_TYPE_VAR or ELEMENT_TYPE_MVAR;

    public bool HasElement => IsTypeDesc ? Kind is ELEMENT_TYPE_PTR or ELEMENT_TYPE_BYREF : Table->IsArray;

    /// <summary>What an array holds, or a pointer or byref points to.</summary>
    public NativeType Element => new(IsTypeDesc ? Desc->Pointee : FullTable->Element);

    /// <summary>The type with every array, pointer and byref taken off.</summary>
    public NativeType Root
    {
        get
        {
            NativeType type = this;
            while (type.HasElement)
                type = type.Element;
            return type;
        }
    }

    /// <summary>The number of dimensions of an array.</summary>
    public int Rank => IsVector ? 1 : Table->MultiDimensionalArrayRank;

    public bool ContainsGenericParameters
    {
        get
        {
            NativeType root = Root;
            if (root.IsTypeDesc)
                return root.IsGenericParameter;
            return root.Table->ContainsGenericVariables || root.Table->IsGenericTypeDefinition;
        }
    }

    /// <summary>The size of a variable of this type.</summary>
    public uint SlotSize => IsValueType ? Record->ValueSize : (uint)sizeof(nint);

    public NativeType Argument(int index) => new(Record->Arguments[index]);
}
