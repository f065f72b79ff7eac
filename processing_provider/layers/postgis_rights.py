"""The SQL that passes a PostgreSQL table's owner, grants and row security to its replacement."""

# This selects the statements to run once the table `new` has taken the name of `old`. Its own
# parameters are their quoted names, and PostgreSQL quotes every name that it puts in.
COPY_RIGHTS = """
WITH tables(old, new) AS (SELECT to_regclass({old}), to_regclass({new})),
shared AS (  -- the columns that both have
    SELECT old, new, a.attname, a.attacl FROM tables, pg_attribute a, pg_attribute b
    WHERE a.attrelid = old AND b.attrelid = new AND a.attname = b.attname
), pairs AS (  -- the tables, then the sequences of their keys, each with its final name
    SELECT old, new, old::text AS name FROM tables
    UNION ALL
    SELECT pg_get_serial_sequence(old::text, attname)::regclass, name::regclass, name
    FROM shared, pg_get_serial_sequence(new::text, attname) name WHERE name IS NOT NULL
), roles AS (
    SELECT oid, quote_ident(rolname) AS role FROM pg_roles UNION ALL SELECT 0, 'PUBLIC'
), grants AS (
    SELECT name, '' AS columns, coalesce(
        relacl, acldefault((CASE relkind WHEN 'S' THEN 's' ELSE 'r' END)::"char", relowner)
    ) AS list FROM pairs, pg_class WHERE oid = old
    UNION ALL
    SELECT old::text, format('(%I)', attname), attacl FROM shared
), statements(step, statement) AS (
    -- Default privileges may have opened the new table to roles that the old one kept out.
    SELECT 1, format('REVOKE ALL ON %s FROM %s', name, role)
    FROM pairs, pg_class c, aclexplode(relacl), roles
    WHERE c.oid = new AND old IS NOT NULL AND roles.oid = grantee AND grantee <> relowner
    UNION ALL
    SELECT 2, format('ALTER TABLE %s OWNER TO %s', old, relowner::regrole)
    FROM tables, pg_class WHERE oid = old AND pg_has_role(relowner, 'USAGE')
        AND has_schema_privilege(relowner, relnamespace, 'CREATE')
    UNION ALL
    SELECT 3, format('GRANT %s %s ON %s TO %s %s', privilege_type, columns, name, role,
        CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
    FROM grants, aclexplode(list), roles WHERE roles.oid = grantee
    UNION ALL
    SELECT 4, format('CREATE POLICY %I ON %s AS %s FOR %s TO %s %s %s',
        policyname, old, permissive, cmd,
        (SELECT string_agg(quote_ident(role), ', ') FROM unnest(p.roles) role),
        'USING (' || qual || ')', 'WITH CHECK (' || with_check || ')')
    FROM tables, pg_class c, pg_namespace n, pg_policies p
    WHERE c.oid = old AND n.oid = relnamespace AND (schemaname, tablename) = (nspname, relname)
    UNION ALL
    SELECT 5, format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', old)
    FROM tables, pg_class WHERE oid = old AND relrowsecurity
    UNION ALL
    SELECT 5, format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', old)
    FROM tables, pg_class WHERE oid = old AND relforcerowsecurity
)
SELECT statement FROM statements ORDER BY step
"""
