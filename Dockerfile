# The operator's image: docker build -t keelson:VERSION .
FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --omit=optional --ignore-scripts

FROM node:22-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/bin bin
COPY --from=build /app/dist dist
ENV HOME=/tmp
USER 65532:65532
ENTRYPOINT ["node", "/app/bin/keelson.js"]
CMD ["operator", "--listen=:8080"]
