using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;
using static System.Reflection.CorElementType;

namespace Cilc;

/// <summary>
/// Finds or makes the array, pointer or byref type of an element type. Types are compared by address, so there is only
/// ever one of each: the compiler's if it emitted one, otherwise the first to be published here. An open program leaves
/// that to its type system.
/// </summary>
internal static unsafe class DerivedTypes
{
    private const int MaxRank = 32;

    /// <summary>The reference map of an element that is itself a reference.</summary>
    private const nuint OneReference = 0b11;

    private struct Node
    {
        public NativeType Type;
        public Node* Next;
    }

    /// <summary>The newest <see cref="Node"/> in the list of the types made here.</summary>
    private static nint s_made;

    public static NativeType VectorOf(NativeType element)
    {
        TypeCache cache = TypeCache.Of(element.Exposed);
        cache.Vector ??= ArrayOf(element, ELEMENT_TYPE_SZARRAY, 1, Intrinsics.IsOpen() ? null : Intrinsics.ArrayTemplate(true)).Exposed;
        return NativeType.Of(cache.Vector);
    }

    public static NativeType ArrayOf(NativeType element, int rank) =>
        ArrayOf(element, ELEMENT_TYPE_ARRAY, rank, Intrinsics.IsOpen() ? null : Intrinsics.ArrayTemplate(false));

    private static NativeType ArrayOf(NativeType element, CorElementType kind, int rank, MethodTable* template)
    {
        if (ArrayProblem(element, kind, rank) is { } problem)
            throw new TypeLoadException(problem);
        if (Intrinsics.IsOpen())
            return new(cilc_array_type(element.Handle, kind == ELEMENT_TYPE_SZARRAY ? 0 : rank));
        return FindOrMake(element, kind, rank, template);
    }

    private static string? ArrayProblem(NativeType element, CorElementType kind, int rank)
    {
        string? reason = element.Kind == ELEMENT_TYPE_BYREF ? "ByRef"
            : element.Kind == ELEMENT_TYPE_VOID ? "System.Void"
            : element.IsByRefLike ? "ByRef-like"
            : null;
        if (reason == null && rank <= MaxRank && element.SlotSize <= ushort.MaxValue)
            return null;

        string name = TypeNames.Display(element);
        string arrayName = element.Kind == ELEMENT_TYPE_BYREF ? name : name + TypeNames.ArraySuffix(kind, rank);
        string assembly = TypeNames.AssemblyName(element);
        if (reason != null)
            return $"Could not create array type '{arrayName}' from assembly '{assembly}' because the element type is " + reason + ".";
        if (rank > MaxRank)
            return $"'{arrayName}' from assembly '{assembly}' has too many dimensions.";
        return $"Array of type '{TypeNames.Unnested(element)}' from assembly '{assembly}' "
            + "cannot be created because base value type is too large.";
    }

    private static NativeType IndirectionTo(NativeType element, CorElementType kind)
    {
        if (element.Kind != ELEMENT_TYPE_BYREF)
            return Intrinsics.IsOpen() ? new(cilc_pointer_type(element.Handle, kind == ELEMENT_TYPE_BYREF)) : FindOrMake(element, kind, 0, null);
        string problem = kind == ELEMENT_TYPE_PTR ? "Could not create a pointer to a ByRef." : "Could not create a ByRef of a ByRef.";
        throw new TypeLoadException(problem + $" Type: '{TypeNames.Display(element)}'. Assembly: '{TypeNames.AssemblyName(element)}'.");
    }

    private static NativeType FindOrMake(NativeType element, CorElementType kind, int rank, MethodTable* template)
    {
        Table compiled = ProgramRecord.Current->ArrayTypes;
        for (nint i = 0; i < compiled.Count; i++)
        {
            NativeType candidate = ((NativeType*)compiled.Entries)[i];
            if (Matches(candidate, element, kind, rank))
                return candidate;
        }

        Node* fresh = null;
        while (true)
        {
            nint newest = Volatile.Read(ref s_made);
            for (var node = (Node*)newest; node != null; node = node->Next)
            {
                if (Matches(node->Type, element, kind, rank))
                    return node->Type;
            }
            if (fresh == null)
            {
                fresh = (Node*)Immortal.Allocate((nuint)sizeof(Node));
                fresh->Type = template != null ? NewArrayType(element, kind, rank, new(template)) : NewTypeDesc(element, kind);
            }
            fresh->Next = (Node*)newest;
            if (Interlocked.CompareExchange(ref s_made, (nint)fresh, newest) == newest)
                return fresh->Type;
        }
    }

    private static bool Matches(NativeType type, NativeType element, CorElementType kind, int rank) =>
        type.Element.Handle == element.Handle && type.Kind == kind && (type.IsTypeDesc || type.Rank == rank);

    private static NativeType NewArrayType(NativeType element, CorElementType kind, int rank, NativeType template)
    {
        nuint size = (nuint)sizeof(MethodTableRecord) + template.FullTable->DispatchLength * (nuint)sizeof(nint);
        var table = (MethodTableRecord*)Immortal.Allocate(size);
        SpanHelpers.Memmove(ref *(byte*)table, ref *(byte*)template.Handle, size);

        bool isVector = kind == ELEMENT_TYPE_SZARRAY;
        table->References = element.IsReferenceType ? OneReference : element.IsValueType ? element.FullTable->References : 0;
        table->Flags = TypeFlags.HasComponentSize | element.SlotSize
            | (isVector ? TypeFlags.Vector : TypeFlags.MultiDimensionalArray)
            | (element.IsReferenceType || (element.IsValueType && element.Table->ContainsGCPointers) ? TypeFlags.ContainsReferences : 0)
            | (element.ContainsGenericParameters ? TypeFlags.ContainsGenericVariables : 0);
        table->BaseSize = AbiLayout.MinBaseSize + (isVector ? 0 : (uint)rank * 2 * sizeof(int));
        table->Element = element.Handle;
        table->Auxiliary = (AuxiliaryData*)Immortal.Allocate((nuint)sizeof(AuxiliaryData));
        table->Auxiliary->Flags = AuxiliaryFlags.Initialized;
        return new(table);
    }

    private static NativeType NewTypeDesc(NativeType pointee, CorElementType kind)
    {
        var desc = (TypeDescRecord*)Immortal.Allocate((nuint)sizeof(TypeDescRecord));
        desc->ElementType = (uint)kind;
        desc->Pointee = pointee.Handle;
        return new((byte*)desc + AbiLayout.TypeDescTag);
    }

    [RuntimeImport("cilc_array_type")]
    private static extern void* cilc_array_type(void* element, int rank);

    [RuntimeImport("cilc_pointer_type")]
    private static extern void* cilc_pointer_type(void* target, bool isByRef);

    [Replace("System.RuntimeTypeHandle")]
    private static RuntimeType MakeSZArray(ref RuntimeTypeHandle element) => VectorOf(NativeType.Of(element.m_type!)).Exposed;

    [Replace("System.RuntimeTypeHandle")]
    private static RuntimeType MakeArray(ref RuntimeTypeHandle element, int rank) => ArrayOf(NativeType.Of(element.m_type!), rank).Exposed;

    [Replace("System.RuntimeTypeHandle")]
    private static RuntimeType MakePointer(ref RuntimeTypeHandle element) =>
        IndirectionTo(NativeType.Of(element.m_type!), ELEMENT_TYPE_PTR).Exposed;

    [Replace("System.RuntimeTypeHandle")]
    private static RuntimeType MakeByRef(ref RuntimeTypeHandle element) =>
        IndirectionTo(NativeType.Of(element.m_type!), ELEMENT_TYPE_BYREF).Exposed;
}
