using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static System.Reflection.CorElementType;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilc;

// The array allocations that compiled code does not make inline.
internal static unsafe partial class Helpers
{
    /// <summary>For a length that is negative or above <see cref="Array.MaxLength"/>, so it always throws.</summary>
    [MethodImpl(NoInlining)]
    public static object NewLargeArray(MethodTable* type, nint length) =>
        throw ((nuint)length > int.MaxValue ? new OverflowException() : Arrays.TooLarge());

    /// <summary>The arguments are a length per dimension, or a lower bound and a length per dimension.</summary>
    [MethodImpl(NoInlining)]
    public static Array NewMultiDimensionalArray(MethodTable* type, int argumentCount, int* arguments) =>
        argumentCount == type->MultiDimensionalArrayRank
            ? Arrays.NewWithBounds(new(type), arguments, null, stride: 1)
            : Arrays.NewWithBounds(new(type), arguments + 1, arguments, stride: 2);

    /// <summary>A vector of vectors, filled in to as many levels as there are lengths.</summary>
    public static Array NewJaggedArray(MethodTable* type, int levels, int* lengths)
    {
        Array array = Arrays.NewVector(new(type), lengths[0]);
        for (int index = 0; levels > 1 && index < array.Length; index++)
            Unsafe.As<object[]>(array)[index] = NewJaggedArray(new NativeType(type).Element.Table, levels - 1, lengths + 1);
        return array;
    }

    /// <summary>An element of a <c>T[*]</c>, which may really be a vector.</summary>
    public static ref byte RankOneElement(Array array, int index, int elementSize)
    {
        uint position = (uint)(index - array.GetLowerBound(0));
        if (position >= (uint)array.Length)
            ThrowIndexOutOfRange();
        return ref Unsafe.Add(ref MemoryMarshal.GetArrayDataReference(array), (nuint)position * (nuint)elementSize);
    }

    /// <summary><c>RuntimeHelpers.InitializeArray</c>, for an array whose type the compiler does not know.</summary>
    public static void InitializeArrayFrom(Array array, byte* data, int size)
    {
        ArgumentNullException.ThrowIfNull(array);
        NativeType element = NativeType.OfInstance(array).Element;
        if (!element.IsPrimitive)
            throw new ArgumentException(SR.Argument_BadArrayForInitializeArray);
        nuint needed = array.NativeLength * element.SlotSize;
        if (needed > (nuint)size)
            throw new ArgumentException(SR.Argument_BadFieldForInitializeArray);
        SpanHelpers.Memmove(ref MemoryMarshal.GetArrayDataReference(array), ref *data, needed);
    }
}

/// <summary>Creates arrays whose type or shape is only known at run time.</summary>
internal static unsafe class Arrays
{
    private const string ArrayType = "System.Array";
    private const string BoundsTooHigh = "Higher indices will exceed Int32.MaxValue because of large lower bound and/or length.";

    public static Exception TooLarge() => new OutOfMemoryException("Array dimensions exceeded supported range.");

    public static Array NewVector(NativeType type, int length) =>
        (uint)length <= Array.MaxLength
            ? Unsafe.As<Array>(Helpers.AllocateArray(type.Table, length))
            : Unsafe.As<Array>(Helpers.NewLargeArray(type.Table, length));

    /// <summary>The lower bounds may be null. <paramref name="stride"/> is the step from one dimension to the next.</summary>
    public static Array NewWithBounds(NativeType type, int* lengths, int* lowerBounds, int stride)
    {
        int rank = type.Rank;
        long total = 1;
        bool tooLarge = false;
        for (int i = 0; i < rank; i++)
        {
            int length = lengths[i * stride];
            if (length < 0)
                throw new OverflowException();
            if (lowerBounds != null && (long)lowerBounds[i * stride] + length - 1 > int.MaxValue)
                throw new ArgumentOutOfRangeException(null, BoundsTooHigh);
            tooLarge |= length > Array.MaxLength;
            total *= length;
            if (total > uint.MaxValue)
                throw TooLarge();
        }
        if (tooLarge)
            throw TooLarge();

        var array = Unsafe.As<Array>(Helpers.AllocateElements(type.Table, (uint)total));
        ref int bounds = ref RuntimeHelpers.GetMultiDimensionalArrayBounds(array);
        for (int i = 0; i < rank; i++)
        {
            Unsafe.Add(ref bounds, i) = lengths[i * stride];
            Unsafe.Add(ref bounds, rank + i) = lowerBounds != null ? lowerBounds[i * stride] : 0;
        }
        return array;
    }

    [Replace(ArrayType)]
    private static Array InternalCreate(RuntimeType elementType, int rank, int* lengths, int* lowerBounds)
    {
        NativeType element = NativeType.Of(elementType);
        if (element.ContainsGenericParameters)
            throw new NotSupportedException("Cannot create arrays of open type.");
        if (element.IsByRefLike)
            throw new NotSupportedException("Cannot create arrays of ByRef-like values.");
        if (element.Kind == ELEMENT_TYPE_VOID)
            throw new NotSupportedException("Arrays of System.Void are not supported.");
        if (element.Kind == ELEMENT_TYPE_BYREF)
            throw new NotSupportedException(SR.NotSupported_Type);

        return rank == 1 && (lowerBounds == null || lowerBounds[0] == 0)
            ? NewVector(DerivedTypes.VectorOf(element), lengths[0])
            : NewWithBounds(DerivedTypes.ArrayOf(element, rank), lengths, lowerBounds, stride: 1);
    }

    [Replace(ArrayType)]
    private static Array InternalCreateFromArrayType(RuntimeType arrayType, int rank, int* lengths, int* lowerBounds) =>
        InternalCreate(NativeType.Of(arrayType).Element.Exposed, rank, lengths, lowerBounds);

    /// <summary>The slice has the type of the array, which exists: slicing need not bring in the making of types.</summary>
    [Replace("System.Runtime.CompilerServices.RuntimeHelpers")]
    private static T[] GetSubArray<T>(T[] array, Range range) where T : notnull
    {
        if (array == null)
            ThrowHelper.ThrowArgumentNullException(ExceptionArgument.array);
        (int offset, int length) = range.GetOffsetAndLength(array.Length);

        MethodTable* type = RuntimeHelpers.GetMethodTable(array);
        bool isExact = type == Intrinsics.MethodTableOf<T[]>();
        if (isExact && length == 0)
            return Array.Empty<T>();
        T[] slice = isExact ? new T[length] : Unsafe.As<T[]>(Helpers.AllocateArray(type, length));
        ref T source = ref Unsafe.Add(ref MemoryMarshal.GetArrayDataReference(array), offset);
        Buffer.Memmove(ref MemoryMarshal.GetArrayDataReference(slice), ref source, (uint)length);
        return slice;
    }

    /// <summary>An enum counts as its underlying type.</summary>
    [Replace(ArrayType)]
    private static CorElementType GetCorElementTypeOfElementType(Array array)
    {
        NativeType element = NativeType.OfInstance(array).Element;
        return element.IsPrimitive ? element.Record->ElementType : element.Kind;
    }

    [Replace(ArrayType)]
    private static void Initialize(Array array)
    {
        NativeType element = NativeType.OfInstance(array).Element;
        if (!element.IsValueType || !element.Table->HasDefaultConstructor)
            return;
        Demands.BoxedElements();
        var constructor = (delegate*<ref byte, void>)Activation.DefaultConstructor(element);
        ref byte elements = ref MemoryMarshal.GetArrayDataReference(array);
        for (nuint i = 0; i < array.NativeLength; i++)
            constructor(ref Unsafe.Add(ref elements, i * element.SlotSize));
    }
}
