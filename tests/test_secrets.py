"""Fake keys are assembled from parts, so that no token-shaped literal is committed."""

import random
import re
from base64 import b64encode
from pathlib import Path

import pytest

from recalld.secrets import arguments, rules
from recalld.secrets.finding import find_built_in
from recalld.secrets.masker import MASK, Masker

mask = Masker().mask
NAMED = None  # the kind is taken from the name


def noise(length):
    return ("q7Zk2Lm9Xv4B" * length)[:length]


def armour(edge, label="RSA PRIVATE KEY"):
    return f"-----{edge} {label}-----"


BEGIN, END, LINE = armour("BEGIN"), armour("END"), noise(64)
HASH = "3f786850e387550fdab8" * 2
PGP, SSH = "PGP PRIVATE KEY BLOCK", "OPENSSH PRIVATE KEY"

TOKENS = [
    ("anthropic", "sk-ant-" + "api03-" + noise(90)),
    ("openai", "sk-" + noise(48)),
    ("openai", "sk-proj-" + noise(40) + "_-" + noise(40)),
    ("github", "ghp_" + noise(36)),
    ("github", "github_pat_" + noise(22) + "_" + noise(59)),
    ("gitlab", "glpat-" + noise(20)),
    ("aws", "AKIA" + noise(16).upper()),
    ("google", "AIza" + noise(35)),
    ("google", "ya29." + noise(60)),
    ("google", "GOCSPX-" + noise(28)),
    ("slack", "xoxb-" + "1234567890-" + noise(24)),
    ("stripe", "sk_live_" + noise(24)),
    ("stripe", "whsec_" + noise(32)),
    ("npm", "npm_" + noise(36)),
    ("pypi", "pypi-" + "AgE" + noise(80)),
    ("hugging-face", "hf_" + noise(34)),
    ("sendgrid", "SG." + noise(22) + "." + noise(43)),
    ("age", "AGE-SECRET-KEY-" + "1" + noise(58).upper()),
    ("jwt", "eyJ" + noise(20) + ".eyJ" + noise(900) + "." + noise(43)),
    *(
        ("token", prefix + noise(40))
        for prefix in ("dop_v1_", "shpat_", "gsk_", "xai-", "dckr_pat_", "hvs.", "tskey-")
    ),
    *(
        ("token", prefix + noise(44))
        for prefix in ("r8_", "dp.pt.", "pscale_pw_", "figd_", "nvapi-", "1//0", "sq0atp-")
    ),
]

# The rule, the text with § where the secret goes, and the secret.
EXAMPLES = [
    *((rule, "use § here", token) for rule, token in TOKENS),
    ("webhook", "https://hooks.slack.com/services/§", "T0123/B0456/" + noise(24)),
    ("private-key", "a\n§\nb", f"{BEGIN}\n{LINE}\nAb==\n{END}"),
    ("private-key", "§", f"{armour('BEGIN', SSH)}\n{LINE}\n{armour('END', SSH)}"),
    ("private-key", "§", f"{armour('BEGIN', PGP)}\nVersion: 2\n\n{LINE}\n{armour('END', PGP)}"),
    ("private-key", "§\nThat was cut short.", f"{BEGIN}\n{LINE}\n{LINE}\nAb3"),
    ("private-key", "§", f"{BEGIN}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES,0A\n\n{LINE}"),
    ("private-key", '{"pem": "§", "a": 1}', rf"{BEGIN}\n{LINE}\n{LINE}\n{END}"),
    ("private-key", '{"pem": "§", "a": 1}', rf"{BEGIN}\n{LINE}\n{LINE}"),
    ("private-key", "  1→§\n  4→next", f"{BEGIN}\n  2→{LINE}\n  3→{END}"),
    ("private-key", "  9\t§", f"{BEGIN}\n  10\t{LINE}\n  11\t{LINE}"),
    ("private-key", "id.pem:1:§", f"{BEGIN}\nid.pem:2:{LINE}\nid.pem:3:{END}"),
    ("private-key", "PRIVATE_KEY=§", f"{BEGIN}\n{LINE}\n{END}"),
    ("url-password", "postgres://app:§@db.example/app", "hunter2"),
    ("url-password", 'sql.Open("mysql", "app:§@tcp(db:3306)/shop")', "hunter2"),
    ("url-password", "DSN=root:§@unix(/run/mysqld.sock)/shop", "a:b/c@d"),
    ("url-password", "app:§@tcp6([::1])/shop", "swordfish"),
    ("private-key", "Private-Lines: 2\r\n§\r\nPrivate-MAC: 0a1b", f"{LINE}\r\nAb3="),
    ("private-key", r'"Private-Lines: 1\n§\nPrivate-MAC: 0a1b"', noise(48)),
    ("private-key", "  8→Private-Lines: 14\n  9→§", f"{LINE}\n  10→{LINE}"),
    ("private-key", "Private-Lines: 2\n  9→§\n  11→Private-MAC: 0a1b", f"{LINE}\n  10→Ab3d"),
    ("private-key", "$ tail -3 id_rsa\n§\n$", f"{LINE}\nAb3=\n{END}"),
    ("private-key", "  7→§", f"{LINE}\n  8→{LINE}\n  9→Ab==\n  10→{END}"),
    ("private-key", "client-key-data: §", b64encode(f"{BEGIN}\n{LINE}".encode()).decode()),
    *(
        ("private-key", "§", b64encode(f"{armour('BEGIN', label)}\n".encode()).decode())
        for label in ("PRIVATE KEY", "EC PRIVATE KEY", SSH, "ENCRYPTED PRIVATE KEY")
    ),
    ("github", "token§", "ghp_" + noise(36)),
    ("openai", r"\u001b[32m§", "sk-" + noise(48)),
    ("telegram", "/bot1234567890:§/getMe", "AA" + noise(33)),
    ("url-token", "https://§@git.example/a/b", HASH),
    ("url-token", "https://§:@git.example/a/b", noise(30)),
    ("signed-url", "https://a.example/b?sv=1&sig=§&se=2", noise(44)),
    ("signed-url", "https://a.example/b?X-Amz-Signature=§", HASH),
    ("signed-url", "https://a.example/b?key=§", noise(32)),
    ("registry-login", '{"auth": "§"}', b64encode(b"app:hunter2!!").decode()),
    ("password", "<password>§</password>", "swordfish"),
    ("password", "docker login -u app -p § a.example", "swordfish"),
    ("password", "openssl rsa -passin pass:§", "swordfish"),
    *(
        (NAMED, template, "hunter2")
        for template in (
            "- name: DB_PASSWORD\n  value: §",
            '{"Name": "DB_PASSWORD", "Value": "§"}',
            "ENV DB_PASSWORD §",
            "define('DB_PASSWORD', '§');",
            "my password is §",
            "**Password:** `§`",
            "| password | § |",
            "DB_PW=§",
        )
    ),
    *(
        (NAMED, template, noise(24))
        for template in (
            '{"name":"API_KEY","value":"§"}',
            '<add key="ApiKey" value="§"/>',
            'os.getenv("API_KEY", "§")',
            'process.env.API_KEY || "§"',
            "gh secret set DEPLOY_TOKEN --body §",
            "the api key is §",
            "**API key**: §",
            "API_KEY ?= §",
            '"apiKey":\n  "§"',
            "API_KEY_OPENAI=§",
            "GITHUB_PAT=§",
        )
    ),
    ("url-password", "postgres://app:§@db.example/app", "ab/cd+ef9Z"),
    ("url-password", "redis://:§@db.example:6379", "p@ss:word"),
    ("authorization", "Authorization: Basic §\nAccept: */*", "dXNlcjpwYXNz"),
    ("authorization", '{"authorization": "Bearer §"}', "abc123"),
    ("authorization", "Proxy-Authorization: §", noise(2000)),
    ("authorization", "Authorization: Bearer §", "abc123#x!9$z"),
    ("authorization", "send Bearer § with it", noise(30)),
    ("key", "-H 'X-Api-Key: §'", "abc123"),
    ("key", 'Set("x-api-key", "§")', noise(20)),
    ("cookie", "Cookie: §\nHost: a", "sid=abc; theme=dark"),
    ("cookie", '{"Set-Cookie": "§; HttpOnly"}', "sid=abc"),
    ("password", "curl -s \\\n -u app:§ https://a.example", "hunter2"),
    ("password", "curl --user 'app:§'", "two words"),
    ("password", "mysql -u root -p§ app", "hunter2"),
    ("password", "sshpass -p '§' ssh a", "hunter2"),
    ("password", "login --password § --verbose", "swordfish"),
    ("password", "login --password §", "x"),
    ("key", "login --api-key '§'", "abc"),
    ("password", "CREATE USER app WITH PASSWORD '§';", "swordfish"),
    (NAMED, "aws configure set aws_secret_access_key §", noise(40)),
    (NAMED, "machine a.example login app password §", noise(20)),
    (NAMED, "password: §", "myDog42"),
    (NAMED, "DB_PASSWORD=§", "x9(" + noise(12)),
    (NAMED, 'password = "§"', "{" + noise(12)),
    (NAMED, "login --password=§ -v", "swordfish"),
    (NAMED, "DB_PASSWORD=§", "hunter2"),
    (NAMED, "DB_PASSWORD=§\nDB_USER=app", "a&b;c#d"),
    (NAMED, "PGPASSWORD=§ psql", "swordfish"),
    (NAMED, "export DEPLOY_TOKEN='§'", "swordfish"),
    (NAMED, "STRIPE_KEY=§", noise(20)),
    (NAMED, "SECRET_KEY_BASE=§ rails", noise(3000)),
    (NAMED, "aws_secret_access_key = §", noise(20) + "/+" + noise(18)),
    (NAMED, "AWS_SECRET_ACCESS_KEY=§", "/" + noise(39)),
    (NAMED, '{"api_key": "§", "a": 1}', "abcdefgh"),
    (NAMED, r"{\"password\": \"§\"}", "hunter2"),
    (NAMED, '{"password": "§"}', r"a\"b"),
    (NAMED, "password: §", "s3cr3t!"),
    (NAMED, "db:\n  password: §\n  user: app", "swordfish"),
    (NAMED, 'passphrase = "§"', "correct horse battery"),
    (NAMED, 'const clientSecret: string = "§";', "abcdefgh"),
    (NAMED, 'token := "§"', noise(16)),
    (NAMED, "https://a.example/?access_token=§&page=2", noise(16)),
    (NAMED, "Server=a;Password=§;Database=b", "hunter2"),
    (NAMED, "İß日本語\ud800 password=§ 語", "hunter2"),
]

# Made-up lines, in which «» mark the secret, ‹› are noise of that length, and ⏎ ends a line.
LINES = [
    re.sub(r"‹(\d+)›", lambda found: noise(int(found[1])), line).replace("⏎", "\n")
    for line in (Path(__file__).parent / "samples/masking.txt").read_text("utf-8").splitlines()
]
TYPED = [(re.sub("[«»]", "", line), re.split("[«»]", line)[1]) for line in LINES if "«" in line]

HARMLESS = [
    *(line for line in LINES if "«" not in line),
    "",
    f"commit {HASH}",
    f"the cache key is {HASH}",
    f"TOKEN_HASH={HASH}",
    f"SECRET_VERSION={HASH}",
    f"https://a.example/?key={HASH}",
    "http://localhost:8080/users/me@a.example",
    "failed to parse private key: x509: bad length",
    "the password is base64 encoded",
    "| password | varchar(255) |",
    "password reset2 page",
    '["password", "sha256"]',
    "<token>word</token>",
    f'assert pem.endswith("{END}")',
    b64encode(f"{armour('BEGIN', 'CERTIFICATE')}\n{LINE}".encode()).decode(),
    "session 123e4567-e89b-12d3-a456-426614174000",
    '{"key": "123e4567-e89b-12d3-a456-426614174000"}',
    "token := getToken()",
    "password: string",
    "password: Optional[str] = None",
    "max_tokens=4096",
    "API_KEY=$API_KEY",
    "token: ${{ secrets.X }}",
    "the token: it expires",
    "the password: it is in the vault",
    "connect(password=password, api_key=config.api_key)",
    'API_KEY = os.environ["API_KEY"]',
    "if password == other:",
    "api_key: <your key>",
    '"password": "Enter your password"',
    "id-token: write",
    "PWD=/home/app",
    "--- PASS: TestParse2Files3Ways4",
    "privateKey: Uint8Array",
    "privateKey: ed25519Seed,",
    "privateKey: auth.pair!.privateKey,",
    "refreshToken = request.cookies?.['refresh']",
    "GH_TOKEN=ghp_xxx",
    "API_KEY=your-api-key",
    "pass the --password flag",
    "docker login --password-stdin",
    "Authorization: Bearer $TOKEN",
    "Authorization: Bearer token",
    "postgres://app:${PASSWORD}@db/app",
    'fmt.Sprintf("%s:%s@tcp(%s)/shop", user, password, host)',
    "app:${PASSWORD}@tcp(db)/shop",
    "dsn: root@tcp(db:3306)/shop",
    '"root:@tcp(db:3306)/shop"',
    f"Public-Lines: 2\n{LINE}\nAb3=",
    "Private-Lines: 2 says how many follow",
    "https://a.example:8080/@scope/name",
    "task-" + noise(30),
    "github_pat_" + "is_read_from_the_keyring",
    f'if line.startswith("{BEGIN}"): parse(line)',
    f"{armour('BEGIN', 'PUBLIC KEY')}\n{LINE}\n{armour('END', 'PUBLIC KEY')}",
]


@pytest.mark.parametrize(("rule", "template", "secret"), EXAMPLES, ids=[e[1] for e in EXAMPLES])
def test_masks_the_secret_and_nothing_else(rule, template, secret):
    text = template.replace("§", secret)
    assert mask(text) == template.replace("§", MASK)
    [found] = find_built_in(text)
    assert text[found.start : found.end] == secret
    assert found.rule in (("password", "secret", "token", "key") if rule is NAMED else (rule,))


@pytest.mark.parametrize("rule", [*rules.RULES, *arguments.RULES], ids=lambda r: r.triggers[0])
def test_every_rule_has_an_example(rule):
    texts = [template.replace("§", secret) for _, template, secret in EXAMPLES]
    texts += [text for text, _ in TYPED] + ["AKIA" + noise(16).upper() + "," + noise(40)]
    assert any(
        rule.find(text, *found.span())
        for text in texts
        for trigger in rule.triggers
        for found in re.finditer(re.escape(trigger), text, re.IGNORECASE)
    )


@pytest.mark.parametrize(("text", "secret"), TYPED)
def test_finds_exactly_what_people_type(text, secret):
    assert [text[found.start : found.end] for found in find_built_in(text)] == [secret]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_line_endings_make_no_difference(ending):
    lines = ["A_PASSWORD=lilac-wine", "  db_pass: BlueHeron", "my password is butterscotch"]
    found = list(find_built_in(text := ending.join([*lines, ""])))
    assert [text[s.start : s.end] for s in found] == ["lilac-wine", "BlueHeron", "butterscotch"]


def test_offsets_hold_after_wide_characters():
    assert mask("😀語é" * 50 + " pw: Lantern88 語") == "😀語é" * 50 + f" pw: {MASK} 語"


def test_masks_an_unnamed_aws_secret_after_its_id():
    assert mask("AKIA" + noise(16).upper() + "," + noise(40)) == f"{MASK},{MASK}"


def test_masks_a_token_after_an_escape():
    assert mask(r"a\n" + "ghp_" + noise(36)) == rf"a\n{MASK}"


@pytest.mark.parametrize("text", HARMLESS)
def test_leaves_ordinary_text_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    ("patterns", "text", "expected"),
    [
        ([r"ACME-\d+", "(?i)zeta"], "ACME-12 and Zeta", f"{MASK} and {MASK}"),
        (["x*"], "a xx b", f"a {MASK} b"),
        (["ask"], "ask", MASK),
        (["2 more"], "password=hunter2 more", f"password={MASK}"),
        (["^a", r"\](?P<secret>a)"], "a" * 100_000, MASK),
    ],
    ids=["several", "empty-matches", "inside-the-mask", "overlapping", "never-settles"],
)
def test_user_patterns(patterns, text, expected):
    masker = Masker(patterns)
    assert masker.mask(text) == expected
    assert masker.mask(expected) == expected


def test_masking_is_idempotent():
    chooser = random.Random(1)
    texts = [template.replace("§", secret) for _, template, secret in EXAMPLES] + HARMLESS
    for _ in range(2000):
        parts = [text[: chooser.randrange(150)] for text in chooser.choices(texts, k=4)]
        once = mask(chooser.choice(["", " ", "\n", '"', "=", MASK]).join(parts))
        assert mask(once) == once


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        *(("", unit) for unit in ("eyJ", "eyJaaaaaaaa-", "sk-ant-", "github_pat_a_", "SG.a-")),
        *(("", unit) for unit in ("://a:", "curl ", "mysql ", "cookie: a", "--password -")),
        *(("", unit) for unit in ("token=$a", "secret=f(", "authorization:", BEGIN + "\n")),
        *((start, " ") for start in ("password", "password:", "curl", BEGIN)),
        *((start, "a") for start in ("eyJ", "://", 'password="', "Bearer ")),
        *(("", unit) for unit in (END, "1 " * 30 + END, "https://" + "a" * 30, "&sig=", "key a")),
        *(("", unit) for unit in ("docker login a ", "token>a", "figd_", "LS0tLS1CRUdJTi")),
        *(("", unit) for unit in (":", "a:@tcp(", "a:b@tcp(", "@tcp(", "Private-Lines: 1\n")),
        *(("", unit) for unit in ("password ", "pw:", "パスワードは", "key", " -u a", "login(a,")),
        *(("", unit) for unit in ("echo a ", "admin:", "zip a ", " login ", "aB3" * 9 + " ")),
        *(("", unit) for unit in ("password is aeiouaeiouaeiouaeiouB ", "htpasswd -b ", "7z '")),
        (BEGIN, "\n1"),
        (BEGIN, "\n" + LINE),
    ],
)
def test_hostile_megabyte_finishes(start, repeated):
    hostile = start + repeated * (1_000_000 // len(repeated))
    assert mask(hostile + "\n. " + "ghp_" + noise(36)).endswith(f"\n. {MASK}")
