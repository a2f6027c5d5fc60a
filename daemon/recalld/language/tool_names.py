"""Tools, libraries and platforms that are known by name."""

import re

_NAME = re.compile(r"(?a)(?<![\w./-])\w[\w-]*(?:\.js)?(?![\w/-]|\.\w)")
TOOLS = frozenset(
    """airflow alembic android angular ansible apt astro awk aws axios azure babel
    bash bazel biome boto3 bun bundler cargo celery chrome chromium clang cloudflare
    cmake cobra codex conda cron curl cursor cypress deno django docker docusaurus
    dotnet drizzle dynamodb ecto electron elasticsearch elixir esbuild eslint
    fastapi ffmpeg firebase firefox fish flask flutter gcc gemini gh git github
    gitlab go go-git gofmt golangci-lint goreleaser gradle graphql grep grpc
    hatchling helm homebrew httpx ios java javascript jenkins jest jinja jq kafka
    kotlin kubectl kubernetes laravel linux macos maven mise mongodb mypy mysql
    nestjs netlify next.js nginx node node.js npm npx numpy nuxt opencode openssl
    pandas phoenix php pip playwright pnpm podman poetry postgres postgresql
    powershell prettier prisma protobuf puppeteer pwsh pydantic pyright pytest
    python pytorch rabbitmq rails react redis rollup rsync ruby ruff rust rustc s3
    safari sed selenium serde setuptools sqlalchemy sqlite ssh staticcheck storybook
    stripe supabase svelte swift systemd tailwind tauri terraform tmux tokio tsc
    typeorm typescript uv uvicorn vercel vim vite vitest vue webpack windows wsl
    xcode yarn zod zsh dependabot errcheck libc nushell readline renovate shellcheck
    tree-sitter zle""".split()  # noqa: SIM905
) | {"claude code"}


def tools_in(text: str) -> frozenset[str]:
    """Git is in every project, and so tells nothing."""
    return TOOLS.intersection(_NAME.findall(text.lower())) - {"git"}
