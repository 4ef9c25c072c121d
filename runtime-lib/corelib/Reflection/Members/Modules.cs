using System;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>Turns a module's tokens into types, methods and fields. A module's handle is its <see cref="AssemblyRecord"/>.</summary>
[OpenOnly]
internal static unsafe class Modules
{
    private enum TokenKind
    {
        Type,
        Method,
        Field,
    }

    private static nint Resolve(QCallModule module, int token, TokenKind kind, ReadOnlySpan<nint> typeArguments,
        ReadOnlySpan<nint> methodArguments)
    {
        Failure.Check(ResolveToken(module._module, token, kind, in typeArguments, in methodArguments, out nint handle));
        return handle;
    }

    [QCall]
    private static void ModuleHandle_ResolveType(QCallModule module, int token, nint* typeArguments, int typeCount,
        nint* methodArguments, int methodCount, ObjectHandleOnStack result)
    {
        nint type = Resolve(module, token, TokenKind.Type, new(typeArguments, typeCount), new(methodArguments, methodCount));
        *(RuntimeType*)result._ptr = new NativeType((void*)type).Exposed;
    }

    [QCall]
    private static RuntimeMethodHandleInternal ModuleHandle_ResolveMethod(QCallModule module, int token,
        nint* typeArguments, int typeCount,
        nint* methodArguments, int methodCount) =>
        new(Resolve(module, token, TokenKind.Method, new(typeArguments, typeCount), new(methodArguments, methodCount)));

    [QCall]
    private static void ModuleHandle_ResolveField(QCallModule module, int token, nint* typeArguments, int typeCount,
        nint* methodArguments, int methodCount, ObjectHandleOnStack result)
    {
        nint field = Resolve(module, token, TokenKind.Field, new(typeArguments, typeCount), new(methodArguments, methodCount));
        *(IRuntimeFieldInfo*)result._ptr = Helpers.FieldHandleOf((void*)field).m_ptr;
    }

    [RuntimeImport("cilc_token_resolve")]
    private static extern Failure* ResolveToken(nint assembly, int token, TokenKind kind, in ReadOnlySpan<nint> typeArguments,
        in ReadOnlySpan<nint> methodArguments, out nint handle);
}
