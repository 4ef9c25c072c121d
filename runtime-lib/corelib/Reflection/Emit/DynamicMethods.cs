using System;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Cilc;

/// <summary>
/// Hands a <see cref="DynamicMethod"/> to the run-time compiler: <c>dynamic/src/emit/dynamic_methods.rs</c>. The framework's
/// finalizers destroy it once its resolver is dead.
/// </summary>
[OpenOnly]
internal static unsafe class DynamicMethods
{
    /// <summary>Only full collections free a method, so this many bytes count towards the next for each.</summary>
    private const int Footprint = 8 << 10;

    /// <summary>What one token stands for. Objects never move, and the resolver keeps these alive.</summary>
    private struct RawEntry(nint address, int length, MetadataTokenType kind)
    {
        public readonly nint Address = address;
        public readonly int Length = length;
        public readonly MetadataTokenType Kind = kind;
    }

    public static DynamicResolver? ResolverOf(MethodRecord* method) =>
        method->Resolver == 0 ? null : (DynamicResolver?)GCHandle.FromIntPtr(method->Resolver).Target;

    [Replace("System.RuntimeMethodHandle")]
    private static Resolver? GetResolver(RuntimeMethodHandleInternal method) => ResolverOf(MethodRecord.Of(method));

    [Replace("System.ModuleHandle")]
    private static IRuntimeMethodInfo GetDynamicMethod(RuntimeModule module, string name, byte[] signature, Resolver resolver)
    {
        Collector.NoteUnseenBytes(Footprint);
        DynamicMethod method = ((DynamicResolver)resolver).m_method;
        var types = new nint[1 + method._parameterTypes.Length];
        for (int i = 0; i < types.Length; i++)
            types[i] = (i == 0 ? method._returnType : method._parameterTypes[i - 1]).m_handle;
        Failure.Check(Declare(module.m_pData, in Libc.Encode(LineOf(method)), types, resolver, out nint handle));
        MethodRecord.Of(handle)->Resolver = GCHandle.ToIntPtr(GCHandle.Alloc(resolver, GCHandleType.WeakTrackResurrection));
        return new RuntimeMethodInfoStub(new(handle), resolver);
    }

    private static string LineOf(DynamicMethod method)
    {
        var line = new StringBuilder(method.Name).Append('(');
        for (int i = 0; i < method._parameterTypes.Length; i++)
        {
            line.Append(i == 0 ? "" : ", ").Append(method._parameterTypes[i].Name);
            if (method._parameters?[i].Name is { } name)
                line.Append(' ').Append(name);
        }
        return line.Append(')').ToString();
    }

    /// <summary>The compiler calls this before it first compiles the method.</summary>
    [RuntimeExport("cilc_complete_dynamic_method")]
    private static void Complete(nint handle)
    {
        DynamicResolver resolver = ResolverOf(MethodRecord.Of(handle))!;
        byte[] code = resolver.GetCodeInfo(out int maxStack, out int initLocals, out int clauseCount);
        List<object?> tokens = resolver.m_scope.m_tokens;
        var entries = new RawEntry[tokens.Count + 1];
        for (int token = 0; token < entries.Length - 1; token++)
            entries[token] = EntryFor(resolver, token, tokens[token]);
        entries[^1] = EntryFor(resolver, 0, resolver.GetLocalsSignature());
        int locals = entries[^1].Length == 0 ? 0 : (int)MetadataTokenType.Signature | entries.Length - 1;

        byte[] section = resolver.GetRawEHInfo() ?? EncodedBody.Section(Clauses(resolver, clauseCount));
        Failure* failure = Define(handle, EncodedBody.Of(code, maxStack, initLocals != 0, locals, section), entries);
        GC.KeepAlive(resolver);
        if (failure != null)
            throw new InvalidProgramException(SR.InvalidProgram_Default, Failure.Take(failure));
    }

    private static Resolver.CORINFO_EH_CLAUSE[] Clauses(Resolver resolver, int count)
    {
        var clauses = new Resolver.CORINFO_EH_CLAUSE[count];
        for (int i = 0; i < count; i++)
            resolver.GetEHInfo(i, Unsafe.AsPointer(ref clauses[i]));
        return clauses;
    }

    private static RawEntry EntryFor(Resolver resolver, int token, object? value)
    {
        switch (value)
        {
            case null:
                return default;
            case string text:
                return new((nint)Unsafe.AsPointer(ref text.GetRawStringData()), text.Length, MetadataTokenType.String);
            case byte[] signature:
                return new((nint)Unsafe.AsPointer(ref MemoryMarshal.GetArrayDataReference(signature)), signature.Length, MetadataTokenType.Signature);
        }
        resolver.ResolveToken(token, out nint type, out nint method, out nint field);
        return method != 0 ? new(method, 0, MetadataTokenType.MethodDef)
            : field != 0 ? new(field, 0, MetadataTokenType.FieldDef)
            : type != 0 ? new(type, 0, MetadataTokenType.TypeDef)
            : default;
    }

    [QCall]
    private static void RuntimeMethodHandle_Destroy(RuntimeMethodHandleInternal method)
    {
        MethodRecord* record = MethodRecord.Of(method);
        GCHandle.FromIntPtr(record->Resolver).Free();
        record->Forget();
        Destroy(method.m_handle);
    }

    /// <summary>The framework's stubs for <c>Invoke</c> call this only so that CoreCLR keeps their frames.</summary>
    [Replace("System.StubHelpers.StubHelpers")]
    private static nint NextCallReturnAddress() => 0;

    [RuntimeImport("cilc_dynamic_method_declare")]
    private static extern Failure* Declare(nint module, in byte line, in ReadOnlySpan<nint> signature, object keeper, out nint handle);

    [RuntimeImport("cilc_dynamic_method_define")]
    private static extern Failure* Define(nint handle, in ReadOnlySpan<byte> body, in ReadOnlySpan<RawEntry> entries);

    [RuntimeImport("cilc_dynamic_method_destroy")]
    private static extern void Destroy(nint handle);
}
