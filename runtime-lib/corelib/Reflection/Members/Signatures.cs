using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;
using static System.Reflection.CorElementType;

namespace Cilc;

/// <summary>
/// The signatures of methods, fields and properties. Their types come from the type system. Custom modifiers are no part
/// of a type, so those are read from the bytes (ECMA-335 II.23.2), where the framework keeps its place as an offset.
/// </summary>
[OpenOnly]
internal static unsafe class Signatures
{
    private const string SignatureType = "System.Signature";

    private const byte KindMask = 0x0F;
    private const byte FieldKind = 0x06;
    private const byte GenericFlag = 0x10;

    /// <summary>See <c>runtime-lib/dynamic/src/reflection/signatures.rs</c>.</summary>
    private struct SignatureFacts
    {
        public Blob Blob;
        public Words Types;
        public bool HasThis;
        public bool IsVarArg;
    }

    [Replace(SignatureType)]
    private static void Init(Signature signature, void* blob, int length, RuntimeFieldHandleInternal field,
        RuntimeMethodHandleInternal method)
    {
        SignatureFacts facts;
        Failure.Check(method.m_handle != 0 ? OfMethod(method.m_handle, out facts)
            : field.m_handle != 0 ? OfField(field.m_handle, out facts)
            : OfBlob(signature._declaringType.m_handle, new Blob((byte*)blob, length), out facts));
        RuntimeType[] types = facts.Types.TakeTypes<RuntimeType>();
        signature._pMethod = method;
        signature._sig = facts.Blob.Start;
        signature._csig = (int)facts.Blob.Length;
        signature._returnTypeORfieldType = types[0];
        signature._arguments = types.AsSpan(1).ToArray();
        CallingConventions kind = facts.IsVarArg ? CallingConventions.VarArgs : CallingConventions.Standard;
        signature._managedCallingConventionAndArgIteratorFlags = (int)(kind | (facts.HasThis ? CallingConventions.HasThis : 0));
    }

    /// <summary>Asked only of properties.</summary>
    [Replace(SignatureType)]
    private static bool AreEqual(Signature left, Signature right)
    {
        nint leftOwner = left._declaringType.m_handle, rightOwner = right._declaringType.m_handle;
        Failure.Check(PropertiesMatch(leftOwner, BlobOf(left), rightOwner, BlobOf(right), out bool same));
        return same;
    }

    private static Blob BlobOf(Signature signature) => new((byte*)signature._sig, signature._csig);

    /// <summary>Index zero is the result, or the type of a field.</summary>
    [Replace(SignatureType)]
    private static int GetParameterOffsetInternal(byte* start, int length, int index)
    {
        var rest = new Blob(start, length);
        if (rest.Next == FieldKind)
        {
            rest.Take(1);
        }
        else if (!rest.IsEmpty)
        {
            ReadMethodHeader(ref rest);
            SkipTypes(ref rest, index);
        }
        return (int)(rest.Start - start);
    }

    /// <summary>Where an element type, a type argument or a part of a function pointer is. -1 if the type has none.</summary>
    [Replace(SignatureType)]
    private static int GetTypeParameterOffsetInternal(byte* start, int length, int offset, int index)
    {
        var rest = new Blob(start + offset, length - offset);
        if (rest.IsEmpty || ReadHead(ref rest, out _) <= index)
            return -1;
        SkipTypes(ref rest, index);
        return (int)(rest.Start - start);
    }

    [Replace(SignatureType)]
    private static int GetCallingConventionFromFunctionPointerAtOffsetInternal(byte* start, int length, int offset)
    {
        var rest = new Blob(start + offset, length - offset);
        SkipModifiers(ref rest);
        return (CorElementType)rest.Read<byte>() == ELEMENT_TYPE_FNPTR ? rest.Read<byte>() & KindMask : 0;
    }

    /// <summary>As on CoreCLR, the innermost comes first.</summary>
    [Replace(SignatureType)]
    private static Type[] GetCustomModifiersAtOffset(Signature signature, int offset, bool required)
    {
        if (offset < 0)
            return [];
        Blob rest = BlobOf(signature);
        rest.Take(offset);
        var modifiers = new List<Type>();
        while (IsModifier(rest.Next))
        {
            bool isRequired = (CorElementType)rest.Read<byte>() == ELEMENT_TYPE_CMOD_REQD;
            int token = ReadTypeToken(ref rest);
            if (isRequired == required)
                modifiers.Insert(0, ResolveModifier(signature, token));
        }
        return modifiers.ToArray();
    }

    private static Type ResolveModifier(Signature signature, int token)
    {
        RuntimeType owner = signature._declaringType;
        RuntimeMethodHandleInternal method = signature._pMethod;
        Type[]? methodArguments = method.IsNullHandle() ? null : RuntimeMethodHandle.GetMethodInstantiationInternal(method);
        return owner.Module.ResolveType(token, owner.GetGenericArguments(), methodArguments);
    }

    private static bool IsModifier(int code) => (CorElementType)code is ELEMENT_TYPE_CMOD_REQD or ELEMENT_TYPE_CMOD_OPT;

    private static void SkipModifiers(ref Blob rest)
    {
        while (IsModifier(rest.Next))
        {
            rest.Take(1);
            rest.ReadCompressed();
        }
    }

    private static int ReadTypeToken(ref Blob rest)
    {
        int coded = rest.ReadCompressed();
        MetadataTokenType table = (coded & 3) switch
        {
            0 => MetadataTokenType.TypeDef,
            1 => MetadataTokenType.TypeRef,
            _ => MetadataTokenType.TypeSpec,
        };
        return (int)table | coded >> 2;
    }

    /// <summary>Gives the number of types that follow, the result included.</summary>
    private static int ReadMethodHeader(ref Blob rest)
    {
        if ((rest.Read<byte>() & GenericFlag) != 0)
            rest.ReadCompressed();
        return rest.ReadCompressed() + 1;
    }

    /// <summary>Reads a type as far as the types within it, and gives their number.</summary>
    private static int ReadHead(ref Blob rest, out CorElementType kind)
    {
        SkipModifiers(ref rest);
        switch (kind = (CorElementType)rest.Read<byte>())
        {
            case ELEMENT_TYPE_PTR or ELEMENT_TYPE_BYREF or ELEMENT_TYPE_SZARRAY or ELEMENT_TYPE_ARRAY or ELEMENT_TYPE_SENTINEL:
                return 1;
            case ELEMENT_TYPE_FNPTR:
                return ReadMethodHeader(ref rest);
            case ELEMENT_TYPE_GENERICINST:
                SkipTypes(ref rest, 1);
                return rest.ReadCompressed();
            case ELEMENT_TYPE_CLASS or ELEMENT_TYPE_VALUETYPE or ELEMENT_TYPE_VAR or ELEMENT_TYPE_MVAR:
                rest.ReadCompressed();
                return 0;
            default:
                return 0;
        }
    }

    private static void SkipTypes(ref Blob rest, int count)
    {
        for (int i = 0; i < count; i++)
        {
            SkipTypes(ref rest, ReadHead(ref rest, out CorElementType kind));
            if (kind != ELEMENT_TYPE_ARRAY)
                continue;
            // The rank, then a list of sizes and one of lower bounds.
            rest.ReadCompressed();
            for (int list = 0; list < 2; list++)
            {
                for (int left = rest.ReadCompressed(); left > 0; left--)
                    rest.ReadCompressed();
            }
        }
    }

    [RuntimeImport("cilc_method_signature")]
    private static extern Failure* OfMethod(nint method, out SignatureFacts facts);

    [RuntimeImport("cilc_field_signature")]
    private static extern Failure* OfField(nint field, out SignatureFacts facts);

    [RuntimeImport("cilc_blob_signature")]
    private static extern Failure* OfBlob(nint owner, in Blob blob, out SignatureFacts facts);

    [RuntimeImport("cilc_properties_match")]
    private static extern Failure* PropertiesMatch(nint leftOwner, in Blob left, nint rightOwner, in Blob right, out bool matches);
}
