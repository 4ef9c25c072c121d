using System;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary><c>MethodBase.GetMethodBody</c>.</summary>
[OpenOnly]
internal static unsafe class MethodBodies
{
    private const int WordsPerLocal = 2;
    private const int WordsPerClause = 6;

    /// <summary>See <c>runtime-lib/dynamic/src/reflection/bodies.rs</c>.</summary>
    private struct BodyFacts
    {
        public Blob Code;
        public Words Locals;
        public Words Clauses;
        public int LocalsToken;
        public ushort MaxStack;
        public bool InitLocals;
    }

    [Replace("System.RuntimeMethodHandle")]
    private static RuntimeMethodBody? GetMethodBody(IRuntimeMethodInfo method, RuntimeType reflectedType)
    {
        Failure.Check(Describe(method.Value.m_handle, out BodyFacts facts));
        nint[] locals = facts.Locals.Take(), clauses = facts.Clauses.Take();
        if (facts.Code.IsEmpty)
            return null;

        var body = Unsafe.As<RuntimeMethodBody>(Intrinsics.Allocate<RuntimeMethodBody>());
        body._IL = facts.Code.Bytes.ToArray();
        body._localSignatureMetadataToken = facts.LocalsToken;
        body._maxStackSize = facts.MaxStack;
        body._initLocals = facts.InitLocals;
        body._localVariables = new LocalVariableInfo[locals.Length / WordsPerLocal];
        for (int i = 0; i < body._localVariables.Length; i++)
            body._localVariables[i] = Local(i, locals.AsSpan(i * WordsPerLocal));
        body._exceptionHandlingClauses = new ExceptionHandlingClause[clauses.Length / WordsPerClause];
        for (int i = 0; i < body._exceptionHandlingClauses.Length; i++)
            body._exceptionHandlingClauses[i] = Clause(body, clauses.AsSpan(i * WordsPerClause));
        return body;
    }

    private static RuntimeLocalVariableInfo Local(int index, ReadOnlySpan<nint> words) =>
        new() { _localIndex = index, _type = new NativeType((void*)words[0]).Exposed, _isPinned = words[1] != 0 };

    private static RuntimeExceptionHandlingClause Clause(RuntimeMethodBody body, ReadOnlySpan<nint> words)
    {
        var options = (ExceptionHandlingClauseOptions)words[0];
        return new()
        {
            _methodBody = body,
            _flags = options,
            _tryOffset = (int)words[1],
            _tryLength = (int)words[2],
            _handlerOffset = (int)words[3],
            _handlerLength = (int)words[4],
            _catchMetadataToken = options == ExceptionHandlingClauseOptions.Clause ? (int)words[5] : 0,
            _filterOffset = options == ExceptionHandlingClauseOptions.Filter ? (int)words[5] : 0,
        };
    }

    [RuntimeImport("cilc_method_body")]
    private static extern Failure* Describe(nint method, out BodyFacts facts);
}
